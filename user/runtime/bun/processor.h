/* What Bun needs from the folder of each processor. */
#pragma once

#include "user/unwind/frame.h"

/* Tells by its bytes whether the code is a stub through which optimised code calls native code. */
bool bun_is_in_call_stub(const struct cursor *cursor, const struct frame *frame);
