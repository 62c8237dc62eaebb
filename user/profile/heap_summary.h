/* Sentences on what a heap profile does and does not tell. The caller frees each. */
#pragma once

#include "user/profile/profile.h"

/* How much is alive, has died and is not known; or that nothing can be told. */
char *heap_summary(const struct profile *profile);

/* Why the retainers are missing, or how long they took and what they leave out. */
char *retainers_summary(const struct profile *profile);

bool heap_has_full_collection(const struct heap *heap);

/* "250 ms" or "1.5 s" */
char *age_text(uint64_t nanoseconds);
