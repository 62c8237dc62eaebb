/* Where a half built or half removed frame has its return address and its caller's sp. */
#pragma once

#include "user/unwind/cursor.h"

/* An interpreter frame has these slots below its frame pointer, on every processor. */
#define CALLER_SP_SLOT (1 * WORD_SIZE)
#define METHOD_SLOT (3 * WORD_SIZE)

struct frame_conventions {
	uint64_t locals_slot;
	uint64_t bytecode_slot;
	uint64_t bytecode_slot_of_jdk_8;
	enum cpu_register method_register; /* at a method's entry */
	enum cpu_register bytecode_register;
	/* Stubs keep these, which the interpreter's frameless entries need. */
	uint64_t kept_registers;
};

/* The processor's folder defines this. */
extern const struct frame_conventions hotspot_frames;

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
