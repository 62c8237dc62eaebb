#include "user/runtime/php/processor.h"

const uint64_t php_scratch_size = 16;
