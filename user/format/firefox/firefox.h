/* Gecko JSON of version 24, which the Firefox Profiler reads: threads, times and tiers. */
#pragma once

#include "user/format/format.h"

extern const struct format firefox_format;

/* Past this many, one sample in the file stands for several. */
#define MAX_FIREFOX_SAMPLES 4000000

render_function firefox_write;
