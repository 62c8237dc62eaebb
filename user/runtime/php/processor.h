/* What PHP needs from the folder of each processor. */
#pragma once

#include "resolve/base/base.h"

/* With no red zone of its own in the interpreter's frame, compiled code moves sp by this much. */
extern const uint64_t php_scratch_size;
