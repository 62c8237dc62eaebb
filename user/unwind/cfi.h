/* Gives unwind rules from DWARF call frame information (CFI), or NULL where there is none. */
#pragma once

#include "user/unwind/by_rule.h"

/* The rule is cached, and is valid until the next call for the same file. */
const struct rule *cfi_rule_in_file(struct mapped_file *file, uint64_t address);

/* The rule comes from a jitdump's unwind record, and the caller frees it. */
struct rule *cfi_rule_in_code(const struct jit_code *code, uint64_t offset);
