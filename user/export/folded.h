/* Folded stacks: lines of "process;root;...;leaf COUNT". */
#pragma once

#include "user/profile/rendering.h"

#define FOLDED_TYPE "samples"

render_function folded_write;

/* Each line has two counts: options->before's, scaled to the same total, and then the profile's. */
render_function folded_write_diff;

/* See input_file_read. */
bool folded_read(const char *text, size_t size, struct profile **profile, GError **error);
