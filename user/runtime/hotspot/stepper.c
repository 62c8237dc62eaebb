/* Steps out of each kind of code in HotSpot's code cache, if the result can be verified. */
#include "user/runtime/hotspot/continuations.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/walk.h"

static enum pc_kind kind_of_pc(struct walk *walk, uint64_t pc, bool is_outside_frame)
{
	/* Deoptimization has replaced a return address, if the two differ. */
	if (!walk->cursor->was_interrupted || pc != cursor_pc(walk->cursor))
		return PC_RETURN_ADDRESS;
	if (is_outside_frame || starts_epilogue(&walk->code, pc))
		return PC_IN_PROLOGUE_OR_EPILOGUE;
	return PC_IN_BODY;
}

static bool step_compiled(struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	uint64_t pc = cursor_pc(cursor);
	struct exit_rule rule;

	if (blob_is_deopt_handler(walk->blob, pc) &&
	    (!cursor_read(cursor, cursor_sp(cursor) + walk->blob->original_pc_slot, &pc) ||
	     pc - walk->blob->address >= walk->blob->identity.size))
		return false;

	bool is_outside_frame =
		cursor->was_interrupted &&
		compiled_exit_rule(&walk->code, walk->blob, cursor_pc(cursor), &rule);

	walk_give_name(walk, pc_info_name(walk->jvm, walk->blob, pc,
					  kind_of_pc(walk, pc, is_outside_frame)));
	if (is_outside_frame) {
		/* A method reaches the interpreter by its own stubs: it is the caller too. */
		if (cursor_pc(cursor) >= walk->blob->stub_section)
			walk->frame->source = FRAME_HIDDEN;
		return walk_try_rule(walk, rule, false);
	}

	bool is_at_safepoint =
		!cursor->was_interrupted && pc_info_at(walk->jvm, walk->blob, pc)->is_safepoint;
	bool is_plain_call =
		is_at_safepoint && !blob_is_deopt_handler(walk->blob, cursor_pc(cursor));

	if (!leave_compiled_body(walk, pc, is_at_safepoint))
		return false;
	blob_note_running(walk->jvm, walk->blob);
	if (is_plain_call)
		walk_remember_compiled(walk, pc);
	return true;
}

static bool step_native_wrapper(struct walk *walk)
{
	struct exit_rule rule;

	walk_give_name(walk,
		       pc_info_name(walk->jvm, walk->blob, cursor_pc(walk->cursor), PC_IN_BODY));
	if (walk->cursor->was_interrupted &&
	    wrapper_exit_rule(&walk->code, walk->blob, cursor_pc(walk->cursor), &rule))
		return walk_try_rule(walk, rule, false);
	/* A virtual thread's first frame comes back from the heap with a stale frame pointer. */
	if (walk_has_frame_within(walk, walk->blob->frame_size + KIB) &&
	    walk_try_rule(walk, exit_by_frame_pointer(), false))
		return true;
	return walk_leave_by_size(walk, 0, walk->cursor->was_interrupted);
}

static uint64_t bytecode_slot(const struct jvm *jvm, uint64_t fp)
{
	return fp - (jvm->layout.only_heap.exists ? hotspot_frames.bytecode_slot_of_jdk_8
						  : hotspot_frames.bytecode_slot);
}

static struct bytecode_pointer bytecode_pointer(const struct walk *walk, uint64_t fp)
{
	uint64_t slot = bytecode_slot(walk->jvm, fp);
	struct bytecode_pointer pointer = { 0 };

	if (walk->cursor->was_interrupted)
		cursor_get(walk->cursor, hotspot_frames.bytecode_register, &pointer.in_register);
	pointer.is_in_frame = slot >= cursor_sp(walk->cursor) &&
			      cursor_read(walk->cursor, slot, &pointer.in_frame);
	return pointer;
}

static bool step_transition(const struct walk *walk, const struct transition *transition)
{
	uint64_t method;

	/* A frame on its way out has forgotten its method, so its time goes to its caller. */
	if (!transition->has_method || !walk->cursor->was_interrupted ||
	    !cursor_get(walk->cursor, hotspot_frames.method_register, &method) ||
	    !walk_name_interpreted(walk, method, (struct bytecode_pointer){ 0 }))
		walk->frame->source = FRAME_HIDDEN;
	return walk_try_rule(walk, transition->rule, false);
}

static bool step_interpreted(const struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	const struct transition *transition =
		walk->jvm->transitions
			? last_in_array_at_or_below(walk->jvm->transitions, cursor_pc(cursor))
			: NULL;
	bool is_in_transition = transition && cursor_pc(cursor) < transition->end;
	uint64_t fp;
	uint64_t method;
	uint64_t callers_sp;

	if (is_in_transition) {
		if (!transition->has_inner_frame)
			return step_transition(walk, transition);
		if (!cursor_get(cursor, CPU_FP, &fp) || !cursor_read(cursor, fp, &fp))
			return false;
		cursor_set(cursor, CPU_FP, fp);
	}
	if (!cursor_get(cursor, CPU_FP, &fp) ||
	    !cursor_read(cursor, fp - CALLER_SP_SLOT, &callers_sp))
		return false;

	bool is_in_register = cursor->was_interrupted && fp - METHOD_SLOT < cursor_sp(cursor);
	struct bytecode_pointer pointer = bytecode_pointer(walk, fp);
	uint64_t return_address = cursor->was_interrupted ? 0 : cursor_pc(cursor);

	if (!(is_in_register ? cursor_get(cursor, hotspot_frames.method_register, &method)
			     : cursor_read(cursor, fp - METHOD_SLOT, &method)) ||
	    !walk_name_interpreted(walk, method, pointer) ||
	    !walk_try_rule(walk, exit_by_frame_pointer(), false))
		return false;
	/* The callee's locals and an adapter's copied arguments lie above the return address. */
	cursor_set(cursor, CPU_SP, callers_sp);
	if (return_address && pointer.is_in_frame && !is_in_transition)
		walk_remember_interpreted(walk, return_address, method, pointer.in_frame);
	return true;
}

/* All that a step between known frames needs of a cursor. */
struct position {
	uint64_t pc;
	uint64_t sp;
	uint64_t fp;
};

/* Returns the frame's name, or NULL. */
static const struct inline_chain *
leave_known(const struct walk *walk, const struct known_frame *known, struct position *position)
{
	const struct cursor *cursor = walk->cursor;
	const struct jvm *jvm = walk->jvm;
	uint64_t sp = position->sp;
	uint64_t fp = position->fp;
	uint64_t method;
	uint64_t bytecode;

	if (known->site) {
		position->sp = sp + known->frame_size;
		fp = position->sp - 2 * WORD_SIZE;
	} else if (bytecode_slot(jvm, fp) < sp ||
		   !cursor_read(cursor, bytecode_slot(jvm, fp), &bytecode) ||
		   bytecode > INT64_MAX ||
		   !(known = known_frames_find(&jvm->known_frames, ~bytecode, jvm->sample_time)) ||
		   !cursor_read(cursor, fp - METHOD_SLOT, &method) || method != known->method ||
		   !cursor_read(cursor, fp - CALLER_SP_SLOT, &position->sp)) {
		return NULL;
	}
	if (!cursor_read(cursor, fp, &position->fp) ||
	    !cursor_read(cursor, fp + WORD_SIZE, &position->pc))
		return NULL;
	position->pc = arch_code_address(position->pc);
	return known->site;
}

bool walk_step_known_frames(struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	const GArray *frames = unwinder_frames(walk->unwinder);
	struct position position = { .pc = cursor_pc(cursor), .sp = cursor_sp(cursor) };
	const struct known_frame *known = walk_find_known(walk->jvm, position.pc);
	bool has_stepped = false;

	if (!known || cursor->was_interrupted ||
	    (!cursor_get(cursor, CPU_FP, &position.fp) && !known->site))
		return false;
	/* A frame whose caller is new takes the long way, which checks the return address. */
	while (frames->len < MAX_STACK_DEPTH - 1) {
		struct position caller = position;
		const struct inline_chain *site = leave_known(walk, known, &caller);

		known = site ? walk_find_known(walk->jvm, caller.pc) : NULL;
		if (!known)
			break;
		if (has_stepped)
			unwinder_add_frame(walk->unwinder, walk->frame);
		walk_give_name(walk, site);
		walk->frame->address = position.pc - 1;
		position = caller;
		has_stepped = true;
	}
	if (!has_stepped)
		return false;
	cursor->known_registers &= hotspot_frames.kept_registers;
	cursor_set(cursor, CPU_PC, position.pc);
	cursor_set(cursor, CPU_SP, position.sp);
	cursor_set(cursor, CPU_FP, position.fp);
	return true;
}

/* A virtual thread returns to this when its callers are still on the heap. */
static bool may_be_return_barrier(struct walk *walk)
{
	uint64_t pc = cursor_pc(walk->cursor);
	size_t size;

	if (walk->cursor->was_interrupted)
		return false;
	code_reader_at(&walk->code, pc, 1, &size);
	return !size || starts_return_barrier(&walk->code, pc);
}

static bool step_return_barrier(struct walk *walk)
{
	bool is_whole = walk_add_frozen_frames(walk) && walk_leave_continuation(walk);

	walk->frame->source = is_whole ? FRAME_HIDDEN : FRAME_GAP;
	if (!is_whole)
		unwinder_set_truncation(walk->unwinder, TRUNCATED_VIRTUAL_THREAD);
	return is_whole;
}

bool walk_step_blob(struct walk *walk)
{
	uint64_t pc = cursor_pc(walk->cursor);

	if (walk->blob->kind == BLOB_COMPILED)
		return step_compiled(walk);
	if (walk->blob->kind == BLOB_NATIVE_WRAPPER)
		return step_native_wrapper(walk);
	if (walk->blob->kind == BLOB_INTERPRETER)
		return step_interpreted(walk);
	walk_give_name(walk, pc_info_name(walk->jvm, walk->blob, pc, PC_IN_BODY));
	if (pc == walk->jvm->call_stub_return)
		return leave_call_stub(walk->cursor);
	/* Thawing runs right below the carrier's frames, and moves sp at will. */
	if (blob_is_of_continuations(walk->blob))
		return may_be_return_barrier(walk)
			       ? step_return_barrier(walk)
			       : walk_leave_continuation(walk) || leave_stub(walk);
	if (walk->blob->kind == BLOB_ADAPTER)
		return walk_try_rule(walk, adapter_exit_rule(&walk->code, walk->blob, pc), false);
	if (walk->blob->kind == BLOB_FRAMELESS_STUB &&
	    walk_try_rule(walk, frameless_exit_rule(), false))
		return true;
	return leave_stub(walk);
}
