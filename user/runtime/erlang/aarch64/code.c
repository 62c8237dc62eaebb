/* Generated code stays on the scheduler's stack. It has the Erlang stack's pointer in x20. */
#include "user/arch/aarch64/frame_records.h"
#include "user/arch/aarch64/operands.h"
#include "user/runtime/erlang/layout.h"
#include "user/runtime/erlang/processor.h"
#include "user/runtime/interpreter/copies.h"

#define MAX_FRAME_SIZE (64 * 1024)
#define STACK CPU_X20
#define PROCESS CPU_X21

const struct erlang_processor erlang_processor = {
	.stack_register = STACK,
	.kept_register = STACK,
	.saved_words = 48,
	.link_register = CPU_LR,
	.base_register = CPU_X19,
};

const struct stack_state erlang_state_outside_bodies = { .is_on_native_stack = true,
							 .is_kept_in_register = true };
static const struct stack_state after_jump = { .frame_size = UNKNOWN_FRAME_SIZE,
					       .is_on_native_stack = true,
					       .is_kept_in_register = true };

GArray *erlang_operands_in(struct bytes code, uint64_t address, enum operand_kind kind)
{
	static const enum operand_use uses[] = { [OPERAND_CALLEE] = USE_CALL,
						 [OPERAND_VARIABLE] = USE_ADDRESS,
						 [OPERAND_OFFSET] = USE_OFFSET };
	g_autoptr(GArray) all = operands_in_code(code.data, code.size, address);
	GArray *operands = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (guint i = 0; i < all->len; i++) {
		const struct operand *operand = &g_array_index(all, struct operand, i);

		if (operand->use == uses[kind] && operand->value)
			g_array_append_val(operands, operand->value);
	}
	return operands;
}

static uint32_t instruction_in(struct bytes code, size_t at)
{
	return (uint32_t)number_in(code, at, INSTRUCTION_SIZE);
}

static void grow_frame(struct stack_state *state, int64_t bytes)
{
	int64_t size = state->frame_size + bytes;

	if (state->frame_size != UNKNOWN_FRAME_SIZE)
		state->frame_size =
			size >= 0 && size <= MAX_FRAME_SIZE ? (int32_t)size : UNKNOWN_FRAME_SIZE;
}

/* A load or a store of one or two whole registers. */
static void transfer(struct stack_state *state, uint32_t word, bool is_pair)
{
	unsigned int base = bits_of(word, 5, 5);
	unsigned int last = bits_of(word, is_pair ? 10 : 0, 5);
	bool is_load = bits_of(word, 22, 1);
	bool moves_base =
		is_pair ? bits_of(word, 23, 1) : !bits_of(word, 24, 1) && bits_of(word, 10, 1);

	if (base == PROCESS && (last == STACK || bits_of(word, 0, 5) == STACK)) {
		state->is_kept_in_register = is_load;
	} else if (base == STACK && moves_base && last == CPU_LR) {
		state->is_return_in_register = is_load;
		state->frame_size = 0;
	} else if (base == STACK && moves_base) {
		grow_frame(state, is_pair ? -signed_bits_of(word, 15, 7) * (int64_t)WORD_SIZE
					  : -signed_bits_of(word, 12, 9));
	}
}

static void execute(struct stack_state *state, uint32_t word)
{
	int64_t amount = bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1);

	if ((word & 0xfe000000) == 0xa8000000 || (word & 0xfe800000) == 0xf8000000) {
		transfer(state, word, !bits_of(word, 28, 1));
	} else if ((word & 0xff8003ff) == 0xd1000294) { /* sub x20, x20, #n */
		/* A function allocates its frame only while it has none. */
		state->frame_size = MAX(state->frame_size, 0);
		grow_frame(state, amount);
	} else if ((word & 0xff8003ff) == 0x91000294) { /* add x20, x20, #n */
		grow_frame(state, -amount);
	} else if (bits_of(word, 0, 5) == STACK && may_write_first_register(word)) {
		state->frame_size = UNKNOWN_FRAME_SIZE;
	} else if (ends_path(word)) {
		/* Only a jump leads to what follows, and if that is through a table, it was not
		 * seen. */
		*state = after_jump;
	}
}

static void add_state(GArray *states, struct stack_state state, size_t offset)
{
	const struct stack_state *last =
		states->len ? &g_array_index(states, struct stack_state, states->len - 1) : NULL;

	state.offset = (uint32_t)offset;
	if (!last || last->frame_size != state.frame_size ||
	    last->is_kept_in_register != state.is_kept_in_register ||
	    last->is_return_in_register != state.is_return_in_register)
		g_array_append_val(states, state);
}

/* A jump's state wins over that of the code before its target, which may have raised an error. */
GArray *erlang_stack_states(struct bytes code, bool has_frame_pointers G_GNUC_UNUSED)
{
	GArray *states = g_array_new(FALSE, FALSE, sizeof(struct stack_state));
	g_autoptr(GHashTable) labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct stack_state state = { .is_on_native_stack = true,
				     .is_kept_in_register = true,
				     .is_return_in_register = true };
	size_t at = 0;

	for (; at + INSTRUCTION_SIZE <= code.size; at += INSTRUCTION_SIZE) {
		const struct stack_state *label = g_hash_table_lookup(labels, GSIZE_TO_POINTER(at));
		uint32_t word = instruction_in(code, at);
		uint64_t target = is_call(word) ? 0 : branch_target(word, at);

		if (label)
			state = *label;
		add_state(states, state, at);
		if (target > at && target < code.size && state.frame_size != UNKNOWN_FRAME_SIZE)
			g_hash_table_insert(labels, GSIZE_TO_POINTER(target),
					    g_memdup2(&state, sizeof(state)));
		execute(&state, word);
	}
	add_state(states, after_jump, at);
	return states;
}

/* It goes by a register or by a veneer that follows. Few constants look like either. */
size_t erlang_last_native_call(struct bytes code)
{
	size_t found = code.size;

	for (size_t at = 0; at + INSTRUCTION_SIZE <= code.size; at += INSTRUCTION_SIZE) {
		uint32_t word = instruction_in(code, at);
		uint64_t target = branch_target(word, at);

		if ((word & 0xfffffc1f) == 0xd63f0000 ||
		    (is_direct_call(word) && target > at && target < code.size))
			found = at;
	}
	return found;
}
