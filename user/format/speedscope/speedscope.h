/* speedscope's own JSON: each thread's stacks in time order. */
#pragma once

#include "user/format/format.h"

extern const struct format speedscope_format;

render_function speedscope_write;
