/* Runs the call frame instructions of a CIE and an FDE, as section 6.4 of DWARF 5 defines them. */
#pragma once

#include "resolve/elf/eh_frame.h"
#include "user/arch/rule.h"

/* Returns the rule at an address, which the caller frees, or NULL if there is no usable one. */
struct rule *cfi_program_run(struct eh_frame *eh_frame, uint64_t address);
