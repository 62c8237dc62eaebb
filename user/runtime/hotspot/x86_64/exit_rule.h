/* Where a half built or half removed frame has its return address and its caller's sp. */
#pragma once

#include "user/unwind/cursor.h"

struct exit_rule {
	uint8_t pc_base; /* a register */
	bool pc_is_in_memory;
	int32_t pc_offset;
	uint8_t sp_base;
	int32_t sp_offset;
	bool restores_fp; /* from the word below the return address */
};

/* The return address is this far above a register, and the caller's frame right above that. */
static inline struct exit_rule exit_above(enum cpu_register base, uint64_t offset, bool restores_fp)
{
	return (struct exit_rule){ .pc_base = (uint8_t)base,
				   .pc_is_in_memory = true,
				   .pc_offset = (int32_t)offset,
				   .sp_base = (uint8_t)base,
				   .sp_offset = (int32_t)(offset + WORD_SIZE),
				   .restores_fp = restores_fp };
}

/* The return address is this far above sp, and the caller's sp is in a register. */
static inline struct exit_rule exit_with_sp_in(enum cpu_register sp, uint64_t offset)
{
	return (struct exit_rule){ .pc_base = CPU_SP,
				   .pc_is_in_memory = true,
				   .pc_offset = (int32_t)offset,
				   .sp_base = (uint8_t)sp };
}

static inline struct exit_rule exit_in_registers(enum cpu_register pc, enum cpu_register sp)
{
	return (struct exit_rule){ .pc_base = (uint8_t)pc, .sp_base = (uint8_t)sp };
}

static inline struct exit_rule exit_by_frame_pointer(void)
{
	return exit_above(CPU_FP, WORD_SIZE, true);
}

/* On failure the cursor stays as it was. */
bool exit_rule_apply(struct exit_rule rule, struct cursor *cursor);

/* A pattern is lower-case hex bytes, with "??" for any byte. Returns how many matched, or 0. */
size_t match_code(const uint8_t *code, size_t size, const char *pattern);

/* Returns the offset of the first match at or after `from`, or size. */
size_t search_code(const uint8_t *code, size_t size, size_t from, const char *pattern);
