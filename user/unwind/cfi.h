/* Unwind rules from DWARF call frame information. */
#pragma once

#include "user/unwind/rule.h"

/* Cached with the file. NULL where it has none. */
const struct rule *cfi_rule_in_file(struct mapped_file *file, uint64_t address);

/* From a jitdump's unwind record. The caller frees it. */
struct rule *cfi_rule_in_code(const struct jit_code *code, uint64_t offset);
