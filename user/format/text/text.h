/* A table of processes, and a table of functions by their self and total shares. */
#pragma once

#include "user/format/format.h"

extern const struct format text_format;

render_function text_view;
