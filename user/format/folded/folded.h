/* Folded stacks: lines of "process;root;...;leaf COUNT". */
#pragma once

#include "user/format/input_budget.h"
#include "user/profile/rendering.h"

#define FOLDED_TYPE "samples"

render_function folded_write;

/* Each line has two counts: options->before's, scaled to the same total, and then the profile's. */
render_function folded_write_diff;

/* Counts the lines that have arrived since the last call. */
bool folded_scan(const uint8_t *bytes, size_t size, struct input_scan *scan, GError **error);

/* See input_file_load. */
struct profile *folded_read(const uint8_t *bytes, size_t size, struct input_budget *budget,
			    GError **error);
