/* Follows what instructions do to the stack and the registers, without running them. */
#pragma once

#include "user/arch/arch.h"

/* This is the first value of register `base` plus an offset, or, if loaded, the word there. */
struct symbolic_value {
	bool known;
	bool loaded;
	uint8_t base;
	int32_t offset;
};

struct machine {
	uint64_t pc;
	struct symbolic_value registers[CPU_PC];
	/* These say where each register's first value was stored. */
	struct symbolic_value homes[CPU_PC];
	struct symbolic_value pushed_last; /* if a return would now pop it */
};

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to the target or to the next instruction */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_UNKNOWN, /* an indirect jump, a trap, or not an instruction */
};

struct machine machine_start(uint64_t pc);

/*
 * Applies the instruction at machine->pc and moves past it. *target is set for a branch or jump.
 * The folder of each processor defines this.
 */
enum flow machine_step(struct machine *machine, struct machine_code *code, uint64_t *target);

bool value_is_same(struct symbolic_value first, struct symbolic_value second);
bool value_is_original(struct symbolic_value value, unsigned int number);
bool value_is_on_stack(struct symbolic_value value);
struct symbolic_value value_plus(struct symbolic_value value, int64_t offset);

/* Returns what the word at a symbolic address holds. */
struct symbolic_value machine_load(const struct machine *machine, struct symbolic_value address);
void machine_store(struct machine *machine, struct symbolic_value address,
		   struct symbolic_value value);

/* Forgets the registers that a callee need not keep. */
void machine_call(struct machine *machine);

struct rule_value rule_value_of(struct symbolic_value value, unsigned int target);
