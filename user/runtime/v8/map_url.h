/* The URL in a script's last sourceMappingURL comment, as V8 has noted it. */
#pragma once

#include "resolve/source_map/script.h"
#include "user/runtime/v8/heap.h"

/* *url gets NULL if the script has none. Fails if the collector was moving it. */
bool map_url_read(const struct v8_heap *heap, uint64_t script, GString **url);
