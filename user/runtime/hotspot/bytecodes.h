/* What a Java method's bytecodes show, as HotSpot has rewritten them in memory. */
#pragma once

#include "resolve/base/base.h"

/* False only if the method certainly calls no other, so that none can be inlined into it. */
bool bytecodes_may_call(const uint8_t *code, size_t size);
