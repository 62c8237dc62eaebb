#include "user/runtime/erlang/by_map.h"

#include "user/runtime/erlang/emulator.h"
#include "user/runtime/erlang/processor.h"
#include "user/runtime/interpreter/copies.h"

#define SEARCHED_SIZE 2048
#define MAX_FRAME_SIZE 4096
#define NOTE_FRAME 0

enum variable {
	FRAME = PLAN_FIRST_VARIABLE,
	AT,
	END,
	SP,
	LOWEST,
	CODE_START,
	CODE_END,
	SCRATCH,
	LIMIT,
};

enum label {
	TRY_FRAME = PLAN_FIRST_LABEL,
	IS_ELSEWHERE,
	NEXT_WORD,
	HAS_FRAME,
};

/* A read that faults is slow, so only a likely address is followed. */
static void jump_if_frame(struct plan_builder *plan)
{
	plan_and(plan, SCRATCH, FRAME, WORD_SIZE - 1);
	plan_jump_if(plan, SCRATCH, PLAN_IF_UNEQUAL, PLAN_ZERO, NEXT_WORD);
	plan_jump_if(plan, FRAME, PLAN_IF_BELOW, LOWEST, NEXT_WORD);
	plan_constant(plan, LIMIT, UINT64_C(1) << USER_ADDRESS_BITS);
	plan_jump_if(plan, FRAME, PLAN_IF_NOT_BELOW, LIMIT, NEXT_WORD);
	plan_jump_if(plan, FRAME, PLAN_IF_BELOW, SP, IS_ELSEWHERE);
	plan_jump_if(plan, FRAME, PLAN_IF_BELOW, PLAN_THREAD_POINTER, NEXT_WORD);
	plan_label(plan, IS_ELSEWHERE);
	plan_load(plan, SCRATCH, FRAME, 0);
	plan_subtract(plan, SCRATCH, FRAME);
	plan_set(plan, LIMIT, PLAN_ZERO, MAX_FRAME_SIZE);
	plan_jump_if(plan, LIMIT, PLAN_IF_BELOW, SCRATCH, NEXT_WORD);
	plan_load(plan, SCRATCH, FRAME, WORD_SIZE);
	plan_jump_if(plan, SCRATCH, PLAN_IF_BELOW, CODE_START, NEXT_WORD);
	plan_jump_if(plan, SCRATCH, PLAN_IF_BELOW, CODE_END, HAS_FRAME);
}

/*
 * Erlang's frame pointer is still in its register, or native code has pushed it. A stale one does
 * no harm: unwinding gives the true value, and stops if that is not in the copy.
 */
void erlang_plan_reads_for_map(struct plan_builder *plan, struct process *process)
{
	uint64_t code_start = UINT64_MAX;
	uint64_t code_end = 0;

	FOR_EACH_MAPPING (mapping, &process->space) {
		if (mapping->backing != BACKING_JIT && !mapping_is_anonymous(mapping))
			continue;
		code_start = MIN(code_start, mapping->start);
		code_end = MAX(code_end, mapping->end);
	}
	/* The map is found only at the first sample, which needs these copies already. */
	if (!erlang_processor.runs_on_erlang_stack || !code_end)
		return;
	plan_constant(plan, CODE_START, code_start);
	plan_constant(plan, CODE_END, code_end);
	plan_constant(plan, LOWEST, UINT32_MAX);
	plan_register(plan, FRAME, CPU_FP);
	plan_register(plan, SP, CPU_SP);
	plan_set(plan, AT, SP, 0);
	plan_set(plan, END, SP, SEARCHED_SIZE);
	plan_label(plan, TRY_FRAME);
	jump_if_frame(plan);
	plan_label(plan, NEXT_WORD);
	plan_load(plan, FRAME, AT, 0);
	plan_set(plan, AT, AT, WORD_SIZE);
	plan_jump_if(plan, AT, PLAN_IF_BELOW, END, TRY_FRAME);
	plan_jump(plan, PLAN_END);
	plan_label(plan, HAS_FRAME);
	/* No copy crosses into another page, which may be missing. */
	plan_and(plan, FRAME, FRAME, -(int32_t)PLAN_MAX_COPY_SIZE);
	plan_note(plan, NOTE_FRAME, FRAME);
	for (size_t at = 0; at < sizeof(((struct other_stack *)NULL)->bytes);
	     at += PLAN_MAX_COPY_SIZE)
		plan_copy(plan, FRAME, (int32_t)at, PLAN_MAX_COPY_SIZE);
}

static void join_copies(struct other_stack *other, struct cursor *cursor)
{
	g_auto(copies_t) copies = copies_open(cursor->snapshot);
	struct copied_range range = { .bytes = other->bytes };

	if (!copied_note(&copies, ERLANG_NAME, NOTE_FRAME, &range.address))
		return;
	for (; range.size < sizeof(other->bytes); range.size += PLAN_MAX_COPY_SIZE) {
		struct bytes piece = copied_at(&copies, range.address + range.size);

		if (piece.size != PLAN_MAX_COPY_SIZE)
			break;
		memcpy(other->bytes + range.size, piece.data, piece.size);
	}
	other->snapshot = *cursor->snapshot;
	other->snapshot.stack[1] = range;
	cursor->snapshot = &other->snapshot;
}

static bool is_named(const struct frame *frame, const char *name)
{
	return frame->code && g_str_has_suffix(frame->code->name, name);
}

bool erlang_step_by_map(struct other_stack *other, struct unwinder *unwinder, struct cursor *cursor,
			struct frame *frame, enum step *step)
{
	uint64_t pointer;

	if (frame->mapping->backing != BACKING_JIT)
		return false;
	/* There the frame pointers lead past all of Erlang's frames, to the scheduler's. */
	if (!erlang_processor.runs_on_erlang_stack) {
		*step = is_named(frame, "global::process_main") ? STEP_ROOT : STEP_FAILED;
		return true;
	}
	if (!frame->code)
		return false;
	if (cursor->snapshot != &other->snapshot)
		join_copies(other, cursor);
	/* A new process is given this to return to; it has called nothing. */
	if (!cursor->was_interrupted && strstr(frame->code->name, "erts_beamasm:normal_exit/0"))
		frame->source = FRAME_HIDDEN;
	if (!cursor_get(cursor, CPU_FP, &pointer)) {
		*step = STEP_FAILED;
	} else if (is_named(frame, "global::process_main") ||
		   (!pointer && !cursor->was_interrupted)) {
		*step = STEP_ROOT;
	} else {
		/* sp may be on the scheduler's stack, but the frame pointer never is. */
		if (!cursor->was_interrupted || pointer - cursor_sp(cursor) > MIB)
			cursor_set(cursor, CPU_SP, pointer);
		*step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);
	}
	return true;
}
