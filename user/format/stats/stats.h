/* The quality counters as JSON. */
#pragma once

#include "user/format/format.h"

extern const struct format stats_format;

render_function stats_write;
