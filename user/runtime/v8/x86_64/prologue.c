#include "user/runtime/v8/processor.h"

const uint64_t v8_prologue_size = 32;
const uint64_t v8_sparkplug_call_offset = 15;
