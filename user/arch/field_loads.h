/* Tells what a function of the kernel's looks at, from its machine code. */
#pragma once

#include "resolve/base/base.h"

/* Whether it reads 32 bits at this offset from a pointer, other than the stack's. */
bool code_loads_field(const uint8_t *code, size_t size, uint32_t offset);
