/* Decides where to keep the file that a recording replaces. */
#pragma once

#include "user/files/output_file.h"

/*
 * Gives PATH.old, or NULL if there is no earlier file, or none with samples. A recording without
 * samples passes what it is about to write, and gets a name that no file has.
 */
char *earlier_file_new_path(const struct output_file *file, const GString *empty);
