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

/* Every chain ends in the C library's start code, or just after it. */
static bool is_start_code(const struct cursor *cursor, const struct frame *frame, uint64_t sp)
{
	uint64_t top = cursor->snapshot->stack_top;

	if (top == cursor->process->facts.start_stack)
		return frame_file(frame) && top - sp <= MAIN_START_DEPTH;
	return is_c_library(frame) && top - sp <= THREAD_START_DEPTH;
}

/* A place in the chain. */
struct chain_frame {
	struct frame frame;
	bool is_leaf;
	uint64_t sp; /* 0 if it is not known */
	uint64_t fp;
};

static const struct rule *cfi_of(const struct frame *frame)
{
	return frame_file(frame) ? cfi_rule_in_file(frame_file(frame), frame->file_address) : NULL;
}

static bool has_own_frame(const struct cursor *cursor, const struct chain_frame *at)
{
	const struct frame *frame = &at->frame;
	const struct rule *rule = cfi_of(frame);
	bool is_vouched_for = frame->code && jit_name_tier(frame->code)->keeps_frame_pointer;
	uint64_t pc = frame->address + !at->is_leaf;
	struct code_reader reader;

	if (rule)
		return arch_frame_is_chained(rule, at->sp, at->fp);
	if (is_vouched_for && !at->is_leaf)
		return true;
	code_reader_init(&reader, cursor, frame);

	struct rule *derived = NULL;

	if (frame->code)
		derived = arch_rule_from_prologue(&reader.code, frame->code->start,
						  frame->code->start + frame->code->size, pc);
	if (!derived || (is_vouched_for && !arch_frame_is_chained(derived, at->sp, at->fp))) {
		struct rule *other = arch_rule_from_epilogue(&reader.code, pc, 0, is_vouched_for);

		if (other) {
			rule_free(derived);
			derived = other;
		}
	}

	bool has_frame = derived ? arch_frame_is_chained(derived, at->sp, at->fp) : is_vouched_for;

	rule_free(derived);
	return has_frame;
}

/* Takes a frame that is in the chain, and returns 0 unless its CFI tells. */
static uint64_t callers_sp(const struct chain_frame *at)
{
	const struct rule *rule = cfi_of(&at->frame);

	if (!rule || rule->cfa.expression)
		return 0;

	uint64_t base = rule->cfa.base == CPU_FP ? at->fp : at->sp;

	return base ? base + (uint64_t)rule->cfa.offset : 0;
}

/* No stack was copied, so a step succeeds only where the return address is in a register. */
static struct chain_frame first_of_chain(struct unwinder *unwinder, const struct cursor *leaf)
{
	const struct snapshot *snapshot = leaf->snapshot;
	struct chain_frame at = { .frame = frame_locate(leaf->process, cursor_pc(leaf),
							&snapshot->moment),
				  .is_leaf = true,
				  .sp = cursor_sp(leaf),
				  .fp = leaf->registers[CPU_FP] };
	bool has_link_register = !arch_frameless_rule.values[0].in_memory;
	struct cursor caller = *leaf;
	uint64_t fp;

	if (!has_link_register || !at.frame.mapping || snapshot->is_32_bit || snapshot->has_woken ||
	    unwinder_step(unwinder, &caller, &at.frame) != STEP_CALLER ||
	    !cursor_get(&caller, CPU_FP, &fp) || fp != at.fp)
		return at;
	unwinder_add_frame(unwinder, &at.frame);
	return (struct chain_frame){
		.frame = frame_locate(leaf->process, cursor_pc(&caller) - 1, &snapshot->moment),
		.sp = cursor_knows_sp(&caller) ? cursor_sp(&caller) : 0,
		.fp = fp,
	};
}

enum cause unwinder_follow_chain(struct unwinder *unwinder, struct process *process,
				 const struct snapshot *snapshot, const struct chain_link *chain,
				 size_t length)
{
	static const struct frame gap = { .source = FRAME_GAP };
	struct cursor cursor = cursor_start(process, snapshot);
	bool has_gap = false;

	unwinder_reset(unwinder);

	struct chain_frame at = first_of_chain(unwinder, &cursor);

	for (size_t i = 0;; i++) {
		unwinder_add_frame(unwinder, &at.frame);
		if (!at.frame.mapping || snapshot->is_32_bit || snapshot->has_woken)
			return unwinder_cause_at(unwinder, snapshot, &at.frame);

		bool is_chained = has_own_frame(&cursor, &at);

		if (i > 0 && (!is_chained || i == length) &&
		    is_start_code(&cursor, &at.frame,
				  at.sp
					  ?: chain[i - 1].frame +
						     (uint64_t)arch_frame_pointer_rule.cfa.offset))
			return has_gap ? TRUNCATED_FRAME_POINTERS : CAUSE_NONE;
		if (i == CHAIN_MAX_FRAMES)
			return TRUNCATED_TOO_DEEP;

		uint64_t pc = i < length ? arch_code_address(chain[i].return_address) : 0;

		if (!pc ||
		    !code_stepper_is_return_address(unwinder_code_stepper(unwinder), &cursor, pc))
			return TRUNCATED_FRAME_POINTERS;
		/* The frame pointer was still some caller's, so the chain skips that caller. */
		if (!is_chained)
			unwinder_add_frame(unwinder, &gap);
		has_gap |= !is_chained;
		at = (struct chain_frame){ .frame =
						   frame_locate(process, pc - 1, &snapshot->moment),
					   .sp = is_chained ? callers_sp(&at) : 0,
					   .fp = i + 1 < length ? chain[i + 1].frame : 0 };
	}
}
