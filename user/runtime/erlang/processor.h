/* What Erlang needs from the folder of each processor. */
#pragma once

#include "user/unwind/cursor.h"

/* How generated code uses the registers. */
struct erlang_processor {
	/* Calls push on the Erlang stack, which can then have frame pointers too. */
	bool runs_on_erlang_stack;
	enum cpu_register stack_register;
	enum cpu_register kept_register; /* has that pointer while native code is called */
	/* Native code that saves that register does so within so many words of its first frames. */
	uint16_t saved_words;

	/* Only without runs_on_erlang_stack are there these two. */
	enum cpu_register link_register;
	enum cpu_register base_register; /* is sp, but for the frames of stubs and native code */
};

extern const struct erlang_processor erlang_processor;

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
	/* If so, the Erlang stack's pointer is in kept_register, or else in the process's
	 * structure. */
	bool is_kept_in_register;
	bool is_return_in_register; /* and not on the stack */
};

/* This holds in code that is no function's body, such as a module's own stubs. */
extern const struct stack_state erlang_state_outside_bodies;

/* Returns the states of one function's code, by offset. */
GArray *erlang_stack_states(struct bytes code, bool has_frame_pointers);

/* Returns the offset of the last call of native code, or else the code's size. */
size_t erlang_last_native_call(struct bytes code);
