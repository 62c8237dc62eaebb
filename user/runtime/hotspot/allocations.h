/* What -e alloc needs of HotSpot. */
#pragma once

#include "user/runtime/runtime.h"

extern const struct hook_symbol hotspot_hooks[][MAX_HOOKS];

/* As in Java source: java.lang.String, long[][]. */
char *hotspot_name_class(void *state, const struct sampled_class *class);
