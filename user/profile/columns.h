/* Tells apart functions that have one name and start on one line, as in a minified bundle. */
#pragma once

#include "user/profile/profile.h"

/* Where the function starts on its line, from 1, if its raw name ends in that. Else 0. */
uint32_t function_column(const struct function *function);

/* The length of the name up to and including the line. */
size_t function_name_length_to_line(const struct function *function);

/* Appends the column to the names that need it. Call it again after a merge. */
void profile_show_columns(struct profile *profile);
