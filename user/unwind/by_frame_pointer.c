#include "user/unwind/by_frame_pointer.h"

#include "resolve/names/jit_names.h"
#include "user/unwind/cfi.h"
#include "user/unwind/code_reader.h"

/* The C library calls main, and a thread's function, at most this far below the stack's top. */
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

static bool uses_frame_pointer(const struct rule *rule)
{
	return rule_has_same_cfa(rule, &arch_frame_pointer_rule);
}

static bool has_own_frame(const struct cursor *cursor, const struct frame *frame, bool is_leaf)
{
	const struct rule *rule =
		frame_file(frame) ? cfi_rule_in_file(frame_file(frame), frame->file_address) : NULL;
	bool is_vouched_for = frame->code && jit_name_tier(frame->code)->keeps_frame_pointer;
	uint64_t pc = frame->address + !is_leaf;
	struct code_reader reader;

	if (rule)
		return uses_frame_pointer(rule);
	if (is_vouched_for && !is_leaf)
		return true;
	code_reader_init(&reader, cursor, frame);

	struct rule *derived = NULL;

	if (frame->code)
		derived = arch_rule_from_prologue(&reader.code, frame->code->start,
						  frame->code->start + frame->code->size, pc);
	if (!derived || (is_vouched_for && !uses_frame_pointer(derived))) {
		struct rule *other = arch_rule_from_epilogue(&reader.code, pc, 0, is_vouched_for);

		if (other) {
			rule_free(derived);
			derived = other;
		}
	}

	bool has_frame = derived ? uses_frame_pointer(derived) : is_vouched_for;

	rule_free(derived);
	return has_frame;
}

enum cause unwinder_follow_chain(struct unwinder *unwinder, struct process *process,
				 const struct snapshot *snapshot, const struct chain_link *chain,
				 size_t length)
{
	static const struct frame gap = { .source = FRAME_GAP };
	struct cursor cursor = cursor_start(process, snapshot);
	struct frame frame = frame_locate(process, cursor_pc(&cursor), &snapshot->moment);
	bool has_gap = false;

	unwinder_reset(unwinder);
	for (size_t i = 0;; i++) {
		unwinder_add_frame(unwinder, &frame);
		if (!frame.mapping || snapshot->is_32_bit || snapshot->has_woken)
			return unwinder_cause_at(unwinder, snapshot, &frame);

		bool is_chained = has_own_frame(&cursor, &frame, i == 0);

		if (i > 0 && (!is_chained || i == length) &&
		    is_start_code(&cursor, &frame,
				  chain[i - 1].frame +
					  (uint64_t)arch_frame_pointer_rule.cfa.offset))
			return has_gap ? TRUNCATED_FRAME_POINTERS : CAUSE_NONE;
		if (i == CHAIN_MAX_FRAMES)
			return TRUNCATED_TOO_DEEP;
		if (i == length ||
		    !code_stepper_is_return_address(unwinder_code_stepper(unwinder), &cursor,
						    arch_code_address(chain[i].return_address)))
			return TRUNCATED_FRAME_POINTERS;
		/* The frame pointer was still some caller's, so the chain skips that caller. */
		if (!is_chained)
			unwinder_add_frame(unwinder, &gap);
		has_gap |= !is_chained;
		frame = frame_locate(process, arch_code_address(chain[i].return_address) - 1,
				     &snapshot->moment);
	}
}
