/*
 * A made-up process that is stopped in a hand-assembled function. Every stack word that the
 * function has not written holds a decoy return address, so a rule that is off gives a wrong
 * caller.
 */
#pragma once

#include "tests/unit/unit.h"
#include "user/unwind/by_code.h"

#define TARGET_FUNCTION 0x10001000
#define TARGET_CALLER 0x10000105 /* both come right after a call */
#define TARGET_DECOY 0x10000205
#define TARGET_STACK_WORDS 128

enum effect {
	NO_EFFECT,
	NOT_RUN,
	PUSHES,	  /* the operand is a register */
	POPS,	  /* likewise */
	CLOBBERS, /* likewise */
	MOVES_SP, /* the operand is a distance */
	ALIGNS_SP,
	SETS_FP,
	LEAVES,
	CALLS,
};

/* A function is an array of these that ends with an empty one. */
struct listing_line {
	const char *hex;
	enum effect effect;
	int operand;
};

struct mock_target {
	struct process *process;
	struct jit_code code;
	struct snapshot snapshot;
	uint64_t stack[TARGET_STACK_WORDS];
};

/* Stopped at the function's first instruction. */
struct mock_target *mock_target_new(const struct listing_line *function);
void mock_target_free(struct mock_target *target);

/* Gives the number of bytes. */
size_t target_write(struct mock_target *target, uint64_t address, const char *hex);

/* Does to the registers and the stack what the line says, and moves past it. */
void target_run(struct mock_target *target, const struct listing_line *line);

/* As at a sample, or with is_caller as just after stepping out of a callee. */
struct cursor target_cursor(const struct mock_target *target, bool is_caller);
struct frame target_frame(struct mock_target *target, const struct cursor *cursor);

/* Whether it is at the caller, with the frame pointer, and with no wrong value in a register. */
bool target_is_at_caller(const struct cursor *cursor);
