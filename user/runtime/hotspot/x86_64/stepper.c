/* Steps out of each kind of code in HotSpot's code cache, if the result can be verified. */
#include "user/runtime/hotspot/continuations.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/threads.h"
#include "user/runtime/hotspot/walk.h"
#include "user/runtime/hotspot/x86_64/interpreter_frame.h"
#include "user/runtime/hotspot/x86_64/partial_frames.h"

/* The call stub saves rbx and r12 to r15 from here down. */
#define CALL_STUB_SAVED_REGISTERS (7 * WORD_SIZE)
#define MAX_PUSHED_SIZE (8 * WORD_SIZE)
/* There, Math.sin and its like push all registers around their call of C. */
#define MAX_PUSHED_SIZE_OF_JDK_8 (96 * WORD_SIZE)
#define POP 0x58
#define POP_MASK 0xf8
#define REX_B 0x41
#define STACK_ALIGNMENT 16
#define MAX_STUB_FRAME_SIZE (8 * KIB)

/* An old return address can lie where a wrong guess looks, but its caller's will not fit too. */
static bool leads_on(const struct walk *walk, const struct cursor *caller)
{
	const struct blob *blob = blob_find(walk->jvm, cursor_pc(caller));
	struct cursor next = *caller;

	if (blob && blob->kind == BLOB_COMPILED)
		return exit_rule_apply(exit_above(CPU_SP, blob->frame_size - WORD_SIZE, true),
				       &next)
			       ? walk_is_return_address(walk, cursor_pc(&next), true)
			       : true;
	if (blob && blob->method && blob->method == walk->jvm->continuations.enter_method)
		return cursor_sp(caller) == thread_word(walk->jvm, walk->jvm->continuations.entry);
	if (blob && blob->kind == BLOB_INTERPRETER)
		return exit_rule_apply(exit_by_frame_pointer(), &next) &&
		       walk_is_return_address(walk, cursor_pc(&next), true);
	return true;
}

static bool try_rule(const struct walk *walk, struct exit_rule rule, bool is_a_guess)
{
	bool is_java = walk->blob->kind <= BLOB_INTERPRETER;
	struct cursor caller = *walk->cursor;

	if (!exit_rule_apply(rule, &caller) ||
	    !walk_is_return_address(walk, cursor_pc(&caller), is_java) ||
	    (is_a_guess &&
	     (!leads_on(walk, &caller) || walk_called_another_method(walk, cursor_pc(&caller)))))
		return false;
	*walk->cursor = caller;
	return true;
}

/* Intrinsics, spills and calls of C push a few words below the frame for a while. */
static bool leave_by_size(const struct walk *walk, uint64_t extra)
{
	uint64_t slot = walk->blob->frame_size - WORD_SIZE;
	uint64_t sp = cursor_sp(walk->cursor);
	bool is_a_guess = walk->cursor->was_interrupted;
	uint64_t limit =
		walk->jvm->layout.only_heap.exists ? MAX_PUSHED_SIZE_OF_JDK_8 : MAX_PUSHED_SIZE;
	uint64_t top;

	if (!walk->blob->frame_size)
		return false;
	if (walk->blob->kind != BLOB_COMPILED ||
	    (!is_a_guess &&
	     pc_info_at(walk->jvm, walk->blob, cursor_pc(walk->cursor))->is_safepoint))
		return try_rule(walk, exit_above(CPU_SP, slot + extra, true), is_a_guess);
	/* A method's own sp is aligned. String.indexOf pushes it, below its copies of strings. */
	if ((sp + extra) % STACK_ALIGNMENT) {
		bool is_pushed = cursor_read(walk->cursor, sp, &top) &&
				 top - sp <= MAX_PUSHED_SIZE && top % STACK_ALIGNMENT == 0;

		extra = is_pushed ? top - sp : extra + WORD_SIZE;
		is_a_guess = true;
	}
	for (; extra <= limit; extra += STACK_ALIGNMENT, is_a_guess = true) {
		if (try_rule(walk, exit_above(CPU_SP, slot + extra, true), is_a_guess))
			return true;
	}
	return false;
}

static enum pc_kind kind_of_pc(struct walk *walk, uint64_t pc, bool is_outside_frame)
{
	/* Deoptimization has replaced a return address, if the two differ. */
	if (!walk->cursor->was_interrupted || pc != cursor_pc(walk->cursor))
		return PC_RETURN_ADDRESS;
	/* add rsp, d; pop rbp */
	if (is_outside_frame || code_matches(&walk->code, pc, 0, "48 83 c4 ?? 5d") ||
	    code_matches(&walk->code, pc, 0, "48 81 c4 ?? ?? ?? ?? 5d"))
		return PC_IN_PROLOGUE_OR_EPILOGUE;
	return PC_IN_BODY;
}

/* The code after a call of C or of a stub shows what was pushed for it. */
static uint64_t pushed_for_call(struct walk *walk, uint64_t pc)
{
	/* add rsp, 8: sp was aligned. */
	if (code_matches(&walk->code, pc, 0, "48 83 c4 08"))
		return WORD_SIZE;

	size_t size;
	const uint8_t *code = code_reader_at(&walk->code, pc, 4, &size);
	size_t pops = 0;

	/* C1's subtype check has two arguments, which are popped. */
	for (size_t i = 0; i < size && pops < 2; i++) {
		if ((code[i] & POP_MASK) == POP)
			pops++;
		else if (code[i] != REX_B)
			break;
	}
	return pops == 2 ? 2 * WORD_SIZE : 0;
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
		return try_rule(walk, rule, false);
	}

	bool is_at_safepoint =
		!cursor->was_interrupted && pc_info_at(walk->jvm, walk->blob, pc)->is_safepoint;
	bool is_plain_call =
		is_at_safepoint && !blob_is_deopt_handler(walk->blob, cursor_pc(cursor));
	bool may_have_pushed = !cursor->was_interrupted && !is_at_safepoint;

	if (!leave_by_size(walk, may_have_pushed ? pushed_for_call(walk, pc) : 0))
		return false;
	blob_note_running(walk->jvm, walk->blob);
	if (is_plain_call)
		walk_remember_compiled(walk, pc);
	return true;
}

static bool has_frame_within(const struct cursor *cursor, uint64_t size)
{
	uint64_t fp;

	return cursor_get(cursor, CPU_FP, &fp) && fp - cursor_sp(cursor) <= size;
}

static bool step_native_wrapper(struct walk *walk)
{
	struct exit_rule rule;

	walk_give_name(walk,
		       pc_info_name(walk->jvm, walk->blob, cursor_pc(walk->cursor), PC_IN_BODY));
	if (walk->cursor->was_interrupted &&
	    wrapper_exit_rule(&walk->code, walk->blob, cursor_pc(walk->cursor), &rule))
		return try_rule(walk, rule, false);
	/* A virtual thread's first frame comes back from the heap with a stale rbp. */
	if (has_frame_within(walk->cursor, walk->blob->frame_size + KIB) &&
	    try_rule(walk, exit_by_frame_pointer(), false))
		return true;
	return leave_by_size(walk, 0);
}

static uint64_t bytecode_slot(const struct jvm *jvm, uint64_t fp)
{
	return fp - (jvm->layout.only_heap.exists ? BYTECODE_SLOT_OF_JDK_8 : BYTECODE_SLOT);
}

static struct bytecode_pointer bytecode_pointer(const struct walk *walk, uint64_t fp)
{
	uint64_t slot = bytecode_slot(walk->jvm, fp);
	struct bytecode_pointer pointer = { 0 };

	if (walk->cursor->was_interrupted)
		cursor_get(walk->cursor, CPU_13, &pointer.in_register);
	pointer.is_in_frame = slot >= cursor_sp(walk->cursor) &&
			      cursor_read(walk->cursor, slot, &pointer.in_frame);
	return pointer;
}

static bool step_transition(const struct walk *walk, const struct transition *transition)
{
	uint64_t method;

	/* A frame on its way out has forgotten its method, so its time goes to its caller. */
	if (!transition->has_method_in_rbx || !walk->cursor->was_interrupted ||
	    !cursor_get(walk->cursor, CPU_BX, &method) ||
	    !walk_name_interpreted(walk, method, (struct bytecode_pointer){ 0 }))
		walk->frame->source = FRAME_HIDDEN;
	return try_rule(walk, transition->rule, false);
}

static bool step_interpreted(const struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	const struct transition *transition =
		walk->jvm->transitions
			? last_in_array_at_or_below(walk->jvm->transitions, cursor_pc(cursor))
			: NULL;
	uint64_t fp;
	uint64_t method;
	uint64_t callers_sp;

	if (transition && cursor_pc(cursor) < transition->end)
		return step_transition(walk, transition);
	if (!cursor_get(cursor, CPU_FP, &fp) ||
	    !cursor_read(cursor, fp - CALLER_SP_SLOT, &callers_sp))
		return false;

	bool is_still_in_rbx = cursor->was_interrupted && fp - METHOD_SLOT < cursor_sp(cursor);
	struct bytecode_pointer pointer = bytecode_pointer(walk, fp);
	uint64_t return_address = cursor->was_interrupted ? 0 : cursor_pc(cursor);

	if (!(is_still_in_rbx ? cursor_get(cursor, CPU_BX, &method)
			      : cursor_read(cursor, fp - METHOD_SLOT, &method)) ||
	    !walk_name_interpreted(walk, method, pointer) ||
	    !try_rule(walk, exit_by_frame_pointer(), false))
		return false;
	/* The callee's locals and an adapter's copied arguments lie above the return address. */
	cursor_set(cursor, CPU_SP, callers_sp);
	if (return_address && pointer.is_in_frame)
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
	return cursor_read(cursor, fp, &position->fp) &&
			       cursor_read(cursor, fp + WORD_SIZE, &position->pc)
		       ? known->site
		       : NULL;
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
	cursor->known_registers &= REGISTER_BIT(CPU_13);
	cursor_set(cursor, CPU_PC, position.pc);
	cursor_set(cursor, CPU_SP, position.sp);
	cursor_set(cursor, CPU_FP, position.fp);
	return true;
}

static bool leave_call_stub(struct cursor *cursor)
{
	static const enum cpu_register saved[] = { CPU_BX, CPU_12, CPU_13, CPU_14, CPU_15 };
	uint64_t fp;
	uint64_t value;

	if (!cursor_get(cursor, CPU_FP, &fp) || !exit_rule_apply(exit_by_frame_pointer(), cursor))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(saved); i++) {
		if (cursor_read(cursor, fp - CALL_STUB_SAVED_REGISTERS - i * WORD_SIZE, &value))
			cursor_set(cursor, saved[i], value);
	}
	return true;
}

static bool leave_by_reading_code(const struct walk *walk, struct cursor caller)
{
	struct frame code = { .process = caller.process,
			      .address = cursor_pc(&caller),
			      .mapping = walk->frame->mapping };

	if (code_stepper_step(unwinder_code_stepper(walk->unwinder), &caller, &code, false) !=
		    STEP_CALLER ||
	    !walk_is_return_address(walk, cursor_pc(&caller), false))
		return false;
	*walk->cursor = caller;
	return true;
}

/* The method entry barrier pushes a word of its own between its return address and rbp. */
static bool leave_entry_barrier(const struct walk *walk)
{
	struct exit_rule rule = exit_above(CPU_FP, 2 * WORD_SIZE, false);
	uint64_t fp;

	if (!cursor_read(walk->cursor, walk->cursor->registers[CPU_FP], &fp) ||
	    !try_rule(walk, rule, true))
		return false;
	cursor_set(walk->cursor, CPU_FP, fp);
	return true;
}

static bool step_stub(struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	struct exit_rule rule;

	if (!cursor->was_interrupted && leave_by_size(walk, 0))
		return true;
	if (cursor->was_interrupted && stub_exit_rule(&walk->code, cursor_pc(cursor), &rule) &&
	    try_rule(walk, rule, false))
		return true;
	if (leave_by_reading_code(walk, *cursor))
		return true;
	/* With a return address on top, rbp may still be an interpreted caller's. */
	if (try_rule(walk, exit_above(CPU_SP, 0, false), true) ||
	    (!cursor->was_interrupted &&
	     try_rule(walk, exit_above(CPU_SP, WORD_SIZE, false), true)))
		return true;
	if (has_frame_within(cursor, MAX_STUB_FRAME_SIZE) &&
	    (try_rule(walk, exit_by_frame_pointer(), true) || leave_entry_barrier(walk)))
		return true;
	return cursor->was_interrupted &&
	       recover_frame_pointer(&walk->code, walk->blob,
				     pc_info_at(walk->jvm, walk->blob, cursor_pc(cursor)),
				     cursor) &&
	       try_rule(walk, exit_by_frame_pointer(), true);
}

/* mov rsp, [r15 + d32]: what a virtual thread returns to when its callers are still on the heap. */
static bool may_be_return_barrier(struct walk *walk)
{
	uint64_t pc = cursor_pc(walk->cursor);
	size_t size;

	if (walk->cursor->was_interrupted)
		return false;
	code_reader_at(&walk->code, pc, 1, &size);
	return !size || code_matches(&walk->code, pc, 0, "49 8b a7");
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
			       : walk_leave_continuation(walk) || step_stub(walk);
	if (walk->blob->kind == BLOB_ADAPTER)
		return try_rule(walk, adapter_exit_rule(&walk->code, walk->blob, pc), false);
	if (walk->blob->kind == BLOB_FRAMELESS_STUB &&
	    try_rule(walk, exit_above(CPU_SP, 0, false), false))
		return true;
	return step_stub(walk);
}
