/* What a Java method's bytecodes show, as HotSpot has rewritten them in memory. */
#pragma once

#include "resolve/base/base.h"

/* Returns false only if the method certainly calls no other, so that none can be inlined. */
bool bytecodes_may_call(const uint8_t *code, size_t size);
