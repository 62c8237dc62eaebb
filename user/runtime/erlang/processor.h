/* What Erlang needs from the folder of each processor. */
#pragma once

#include "user/unwind/cursor.h"

enum operand_kind {
	OPERAND_CALLEE,
	OPERAND_VARIABLE,
	OPERAND_OFFSET, /* from a register */
};

/* Returns the operands of one kind, as uint64_t, in the order of the code. */
GArray *erlang_operands_in(struct bytes code, uint64_t address, enum operand_kind kind);

#define UNKNOWN_FRAME_SIZE (-1)

/* How generated code has left the Erlang process's stack, from an offset in the code on. */
struct stack_state {
	uint32_t offset;
	int32_t frame_size; /* below the return address */
	bool is_on_native_stack;
	/* If so, the Erlang stack's pointer is in CPU_FP, or else in the process's structure. */
	bool is_kept_in_register;
};

/* Returns the states of one function's code, by offset. */
GArray *erlang_stack_states(struct bytes code, bool has_frame_pointers);
