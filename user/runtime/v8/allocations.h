/* What -e alloc needs of V8. */
#pragma once

#include "user/runtime/runtime.h"
#include "user/runtime/v8/heap.h"

extern const struct uprobe_symbol v8_uprobes[][MAX_UPROBES];

/* Returns the name of the object's constructor, or else its kind, or else NULL. */
char *v8_name_class(const struct v8_heap *heap, struct v8_class class);
