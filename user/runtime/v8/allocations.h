/* What -e alloc needs of V8. */
#pragma once

#include "user/runtime/runtime.h"

extern const struct allocation_ops v8_allocations;
