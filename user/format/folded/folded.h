/* Folded stacks: lines of "process;root;...;leaf COUNT". */
#pragma once

#include "user/format/format.h"

extern const struct format folded_format;
extern const struct format_reader folded_reader;

render_function folded_write;

/* Each line has two counts: options->before's, scaled to the same total, and then the profile's. */
render_function folded_write_diff;
