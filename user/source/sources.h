/* The event sources, each of which is defined in its own folder. */
#pragma once

#include "user/record/source.h"

extern const struct source perf_source;
extern const struct source wall_source;
extern const struct source alloc_source;
