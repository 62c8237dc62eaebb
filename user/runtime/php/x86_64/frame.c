#include "user/runtime/php/processor.h"

const uint64_t php_scratch_size = 16;
const enum cpu_register php_frame_register = CPU_14;
const enum cpu_register php_opline_register = CPU_15;
