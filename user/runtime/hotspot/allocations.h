/* What -e alloc needs of HotSpot. */
#pragma once

#include "user/runtime/runtime.h"

extern const struct allocation_ops hotspot_allocations;

/* Spells a class as Java source does: java.lang.String, long[][]. */
char *hotspot_name_class(void *state, struct bytes class);
