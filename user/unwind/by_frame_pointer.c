#include "user/unwind/by_frame_pointer.h"

#include "resolve/names/jit_names.h"
#include "user/unwind/cfi.h"
#include "user/unwind/code_rules.h"

/* How far below the top of its stack the C library calls main, and a thread's function. */
#define MAIN_START_DEPTH 384
#define THREAD_START_DEPTH (16 * KIB)

static bool is_c_library(const struct frame *frame)
{
	const struct mapped_file *file = frame_file(frame);

	return file && (g_str_has_prefix(mapped_file_short_name(file), "libc.") ||
			g_str_has_prefix(mapped_file_short_name(file), "ld-musl"));
}

/* The C library's start code keeps no frame pointer, so every chain ends in it. */
static bool is_start_code(const struct cursor *cursor, const struct frame *frame, uint64_t sp)
{
	uint64_t top = cursor->snapshot->stack_top;

	if (top == cursor->process->facts.start_stack)
		return frame_file(frame) && top - sp <= MAIN_START_DEPTH;
	return is_c_library(frame) && top - sp <= THREAD_START_DEPTH;
}

static bool has_own_frame(const struct cursor *cursor, const struct frame *frame, bool is_leaf)
{
	const struct rule *rule =
		frame_file(frame) ? cfi_rule_in_file(frame_file(frame), frame->file_address) : NULL;
	bool is_vouched_for = frame->code && jit_name_tier(frame->code)->keeps_frame_pointer;
	uint64_t pc = frame->address + !is_leaf;
	struct code_reader code;

	if (rule)
		return rule_uses_frame_pointer(rule);
	if (is_vouched_for && !is_leaf)
		return true;
	code_reader_init(&code, cursor, frame);

	struct rule *derived = NULL;

	if (frame->code)
		derived = rule_from_prologue(&code, frame->code->start,
					     frame->code->start + frame->code->size, pc);
	if (!derived || (is_vouched_for && !rule_uses_frame_pointer(derived))) {
		struct rule *other = rule_from_epilogue(&code, pc, 0, is_vouched_for);

		if (other) {
			rule_free(derived);
			derived = other;
		}
	}

	bool has_frame = derived ? rule_uses_frame_pointer(derived) : is_vouched_for;

	rule_free(derived);
	return has_frame;
}

static enum truncation follow_chain(struct unwinder *unwinder, struct process *process,
				    const struct snapshot *snapshot, const struct chain_link *chain,
				    size_t length)
{
	static const struct frame gap = { .source = FRAME_GAP };
	struct cursor cursor = cursor_start(process, snapshot);
	struct frame frame = frame_locate(process, cursor_pc(&cursor), &snapshot->moment);
	bool has_gap = false;

	g_array_set_size(unwinder->frames, 0);
	for (size_t i = 0;; i++) {
		g_array_append_val(unwinder->frames, frame);
		if (!frame.mapping || snapshot->is_32_bit || snapshot->has_woken)
			return truncation_at(snapshot, &frame);

		bool is_chained = has_own_frame(&cursor, &frame, i == 0);

		if (i > 0 && (!is_chained || i == length) &&
		    is_start_code(&cursor, &frame, chain[i - 1].frame + 2 * WORD_SIZE))
			return has_gap ? TRUNCATION_NO_FRAME_POINTER : TRUNCATION_NONE;
		if (i == CHAIN_MAX_FRAMES)
			return TRUNCATION_TOO_MANY_FRAMES;
		if (i == length || !code_stepper_is_return_address(unwinder->code_stepper, &cursor,
								   chain[i].return_address))
			return TRUNCATION_NO_FRAME_POINTER;
		/* rbp was still some caller's, so the chain has passed over that caller. */
		if (!is_chained)
			g_array_append_val(unwinder->frames, gap);
		has_gap |= !is_chained;
		frame = frame_locate(process, chain[i].return_address - 1, &snapshot->moment);
	}
}

bool unwinder_follow_chain(struct unwinder *unwinder, struct process *process,
			   const struct snapshot *snapshot, const struct chain_link *chain,
			   size_t length)
{
	unwinder->truncation = follow_chain(unwinder, process, snapshot, chain, length);
	return !unwinder->truncation;
}
