/* What -e alloc needs of HotSpot. */
#pragma once

#include "user/runtime/runtime.h"

extern const struct uprobe_symbol hotspot_uprobes[][MAX_UPROBES];

/* Spells a class as Java source does: java.lang.String, long[][]. */
char *hotspot_name_class(void *state, struct bytes class);
