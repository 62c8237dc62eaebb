/* What the page of a heap profile has besides its stacks. page/model/heap.mjs reads it. */
#pragma once

#include "user/profile/profile.h"

/* Writes JSON, whose times are microseconds since `origin`. */
void write_heap_tables(const struct profile *profile, uint64_t origin, GString *out);
