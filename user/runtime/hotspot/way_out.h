/* Where a half built or half removed frame has its return address and its caller's sp. */
#pragma once

#include "user/unwind/cursor.h"

struct way_out {
	uint8_t pc_base; /* a register */
	bool pc_is_in_memory;
	int32_t pc_offset;
	uint8_t sp_base;
	int32_t sp_offset;
	bool restores_fp; /* from the word below the return address */
};

/* The return address is this far above sp, and the caller's frame right above that. */
static inline struct way_out way_out_on_stack(uint64_t offset, bool restores_fp)
{
	return (struct way_out){
		CPU_SP, true, (int32_t)offset, CPU_SP, (int32_t)(offset + WORD_SIZE), restores_fp
	};
}

/* The same, but the caller's sp is in a register. */
static inline struct way_out way_out_with_sp_in(enum cpu_register sp, uint64_t offset)
{
	return (struct way_out){ CPU_SP, true, (int32_t)offset, (uint8_t)sp, 0, false };
}

static inline struct way_out way_out_in_registers(enum cpu_register pc, enum cpu_register sp)
{
	return (struct way_out){ (uint8_t)pc, false, 0, (uint8_t)sp, 0, false };
}

static inline struct way_out way_out_by_frame_pointer(void)
{
	return (struct way_out){ CPU_FP, true, WORD_SIZE, CPU_FP, 2 * WORD_SIZE, true };
}

/* On failure the cursor stays as it was. */
bool way_out_take(struct way_out way, struct cursor *cursor);

/* Hex bytes, with "??" for any byte. Gives the number of bytes that matched, or 0. */
size_t match_code(const uint8_t *code, size_t size, const char *pattern);

/* The offset of the first match at or after `from`, or size. */
size_t search_code(const uint8_t *code, size_t size, size_t from, const char *pattern);
