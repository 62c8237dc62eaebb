/* From what the unwinder knows of a truncated stack to the cause that a profile counts. */
#pragma once

#include "user/profile/causes.h"
#include "user/unwind/unwinder.h"

/* For the stack that it has just given up on. */
enum cause cause_of_truncation(const struct unwinder *unwinder);
