/* Names a frame in HotSpot's code cache, and steps to its caller if the result can be verified. */
#include "user/runtime/hotspot/interpreter.h"
#include "user/runtime/hotspot/methods.h"
#include "user/runtime/hotspot/partial_frames.h"
#include "user/runtime/hotspot/sites.h"
#include "user/unwind/code_rules.h"

/* An interpreter frame's slots, below rbp. */
#define CALLER_SP_SLOT (1 * WORD_SIZE)
#define METHOD_SLOT (3 * WORD_SIZE)
#define BYTECODE_SLOT (8 * WORD_SIZE)
#define BYTECODE_SLOT_OF_JDK_8 (7 * WORD_SIZE)
/* The call stub saves rbx and r12 to r15 from here down. */
#define CALL_STUB_SAVED_REGISTERS (7 * WORD_SIZE)
#define MAX_PUSHED_SIZE (8 * WORD_SIZE)
#define STACK_ALIGNMENT 16
#define MAX_STUB_FRAME_SIZE (8 * KIB)
#define COMPARED_CODE_SIZE 64

struct walk {
	struct jvm *jvm;
	struct unwinder *unwinder;
	struct cursor *cursor;
	struct frame *frame;
	struct blob *blob;
	struct code_reader code;
};

static bool is_deopt_handler(const struct blob *blob, uint64_t pc)
{
	return blob->kind == BLOB_COMPILED &&
	       (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

/* A reader of whatever is in the process's memory now. */
static void read_live_code(struct code_reader *code, const struct cursor *cursor,
			   const struct frame *blank)
{
	static const struct copied_range no_window;

	code_reader_init(code, cursor, blank);
	code->window = &no_window;
}

static bool follows_call(const struct walk *walk, struct code_site *site, uint64_t pc)
{
	struct frame blank = { 0 };
	struct code_reader code;

	if (!site->is_checked_for_call) {
		read_live_code(&code, walk->cursor, &blank);
		site->follows_call = check_for_call(&code, pc) != CALL_ABSENT;
		site->is_checked_for_call = true;
	}
	return site->follows_call;
}

/* Compiled code lists every place where a Java method returns to it, but not its calls of stubs. */
static bool is_return_address(const struct walk *walk, uint64_t pc, bool is_from_java)
{
	struct blob *blob = blob_find(walk->jvm, pc);

	if (!blob)
		return !is_from_java && !is_in_code_cache(walk->jvm, pc) &&
		       code_stepper_is_return_address(walk->unwinder->code_stepper, walk->cursor,
						      pc);
	if (blob->kind == BLOB_INTERPRETER || pc == walk->jvm->call_stub_return ||
	    is_deopt_handler(blob, pc))
		return true;

	struct code_site *site = code_site_at(walk->jvm, blob, pc);

	if (blob->kind == BLOB_COMPILED && site->table_was_read &&
	    (site->is_safepoint || is_from_java))
		return site->is_safepoint;
	return strstr(blob->name, "continuation") || follows_call(walk, site, pc);
}

/* An old return address can lie where a wrong guess looks, but its caller's will not fit too. */
static bool leads_on(const struct walk *walk, const struct cursor *caller)
{
	const struct blob *blob = blob_find(walk->jvm, cursor_pc(caller));
	struct cursor next = *caller;

	if (blob && blob->kind == BLOB_COMPILED)
		return way_out_take(way_out_on_stack(blob->frame_size - WORD_SIZE, true), &next)
			       ? is_return_address(walk, cursor_pc(&next), true)
			       : true;
	if (blob && blob->kind == BLOB_INTERPRETER)
		return way_out_take(way_out_by_frame_pointer(), &next) &&
		       is_return_address(walk, cursor_pc(&next), true);
	return true;
}

/* What an earlier callee left behind leads on too, but its call is bound to another method. */
static bool called_another_method(const struct walk *walk, uint64_t pc)
{
	const struct blob *caller = blob_find(walk->jvm, pc);

	if (walk->blob->kind != BLOB_COMPILED || !caller || caller->kind != BLOB_COMPILED ||
	    is_deopt_handler(caller, pc))
		return false;

	uint64_t target = direct_call_target(walk->jvm->process, pc);
	const struct blob *callee = blob_find(walk->jvm, target);

	return callee && callee->kind == BLOB_COMPILED && callee->method != walk->blob->method;
}

static bool try_way_out(const struct walk *walk, struct way_out way, bool is_a_guess)
{
	bool is_java = walk->blob->kind <= BLOB_INTERPRETER;
	struct cursor caller = *walk->cursor;

	if (!way_out_take(way, &caller) || !is_return_address(walk, cursor_pc(&caller), is_java) ||
	    (is_a_guess &&
	     (!leads_on(walk, &caller) || called_another_method(walk, cursor_pc(&caller)))))
		return false;
	*walk->cursor = caller;
	return true;
}

static void give_name(const struct walk *walk, const struct named_site *site)
{
	struct frame *frame = walk->frame;

	frame->site = site;
	frame->source = site ? FRAME_RUNTIME : FRAME_AMBIGUOUS;
	frame->code = NULL;
	frame->may_change = false;
}

/* Intrinsics, spills and calls of C push a few words below the frame for a while. */
static bool leave_by_size(const struct walk *walk, uint64_t extra)
{
	uint64_t slot = walk->blob->frame_size - WORD_SIZE;
	uint64_t sp = cursor_sp(walk->cursor);
	bool is_a_guess = walk->cursor->was_interrupted;
	uint64_t top;

	if (!walk->blob->frame_size)
		return false;
	if (walk->blob->kind != BLOB_COMPILED ||
	    (!is_a_guess &&
	     code_site_at(walk->jvm, walk->blob, cursor_pc(walk->cursor))->is_safepoint))
		return try_way_out(walk, way_out_on_stack(slot + extra, true), is_a_guess);
	/* A method's own sp is aligned. String.indexOf pushes it, below its copies of strings. */
	if ((sp + extra) % STACK_ALIGNMENT) {
		bool is_pushed = cursor_read(walk->cursor, sp, &top) &&
				 top - sp <= MAX_PUSHED_SIZE && top % STACK_ALIGNMENT == 0;

		extra = is_pushed ? top - sp : extra + WORD_SIZE;
		is_a_guess = true;
	}
	for (; extra <= MAX_PUSHED_SIZE; extra += STACK_ALIGNMENT, is_a_guess = true) {
		if (try_way_out(walk, way_out_on_stack(slot + extra, true), is_a_guess))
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

static bool step_compiled(struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	uint64_t pc = cursor_pc(cursor);
	struct way_out way;

	if (is_deopt_handler(walk->blob, pc) &&
	    (!cursor_read(cursor, cursor_sp(cursor) + walk->blob->original_pc_slot, &pc) ||
	     pc - walk->blob->address >= walk->blob->identity.size))
		return false;

	bool is_outside_frame = cursor->was_interrupted &&
				compiled_way_out(&walk->code, walk->blob, cursor_pc(cursor), &way);

	give_name(walk, code_site_name(walk->jvm, walk->blob, pc,
				       kind_of_pc(walk, pc, is_outside_frame)));
	if (is_outside_frame) {
		/* A method reaches the interpreter by its own stubs: it is the caller too. */
		if (cursor_pc(cursor) >= walk->blob->stub_section)
			walk->frame->source = FRAME_HIDDEN;
		return try_way_out(walk, way, false);
	}

	/* add rsp, 8 after a call of C shows that sp was aligned for it. */
	bool was_aligned = !cursor->was_interrupted &&
			   !code_site_at(walk->jvm, walk->blob, pc)->is_safepoint &&
			   code_matches(&walk->code, pc, 0, "48 83 c4 08");

	return leave_by_size(walk, was_aligned ? WORD_SIZE : 0);
}

static bool has_frame_within(const struct cursor *cursor, uint64_t size)
{
	uint64_t fp;

	return cursor_get(cursor, CPU_FP, &fp) && fp - cursor_sp(cursor) <= size;
}

static bool step_native_wrapper(struct walk *walk)
{
	struct way_out way;

	give_name(walk, code_site_name(walk->jvm, walk->blob, cursor_pc(walk->cursor), PC_IN_BODY));
	if (walk->cursor->was_interrupted &&
	    wrapper_way_out(&walk->code, walk->blob, cursor_pc(walk->cursor), &way))
		return try_way_out(walk, way, false);
	/* A virtual thread's first frame comes back from the heap with a stale rbp. */
	if (has_frame_within(walk->cursor, walk->blob->frame_size + KIB) &&
	    try_way_out(walk, way_out_by_frame_pointer(), false))
		return true;
	return leave_by_size(walk, 0);
}

static uint64_t bytecode_pointer(const struct walk *walk, uint64_t fp, const struct method *method)
{
	uint64_t slot =
		fp - (walk->jvm->layout.only_heap.exists ? BYTECODE_SLOT_OF_JDK_8 : BYTECODE_SLOT);
	uint64_t pointer = 0;

	if (walk->cursor->was_interrupted && cursor_get(walk->cursor, CPU_13, &pointer) &&
	    pointer - method->bytecodes < method->code_size)
		return pointer;
	if (slot < cursor_sp(walk->cursor) || !cursor_read(walk->cursor, slot, &pointer) ||
	    !method->code_size)
		return method->bytecodes;
	return pointer;
}

/* The bytecode pointer was copied at the sample, so it ties the frame to the method read later. */
static bool name_interpreted(const struct walk *walk, uint64_t address, uint64_t fp)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		struct method *method;
		enum method_match match = method_find(walk->jvm, address, &method);

		if (match != METHOD_FOUND) {
			give_name(walk, NULL);
			return match == METHOD_AMBIGUOUS;
		}

		uint64_t index = fp ? bytecode_pointer(walk, fp, method) - method->bytecodes : 0;

		if (index <= method->code_size) {
			give_name(walk, method_interpreted_site(method, (int64_t)index));
			return true;
		}
		method_doubt(walk->jvm, address);
	}
	give_name(walk, NULL);
	return true;
}

static bool step_transition(const struct walk *walk, const struct transition *transition)
{
	uint64_t method;

	/* A frame on its way out has forgotten its method, so its time goes to its caller. */
	if (!transition->has_method_in_rbx || !walk->cursor->was_interrupted ||
	    !cursor_get(walk->cursor, CPU_BX, &method) || !name_interpreted(walk, method, 0))
		walk->frame->source = FRAME_HIDDEN;
	return try_way_out(walk, transition->way_out, false);
}

static bool step_interpreted(const struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	const struct transition *transition =
		walk->jvm->interpreter
			? interpreter_transition_at(walk->jvm->interpreter, cursor_pc(cursor))
			: NULL;
	uint64_t fp;
	uint64_t method;
	uint64_t callers_sp;

	if (transition)
		return step_transition(walk, transition);
	if (!cursor_get(cursor, CPU_FP, &fp) ||
	    !cursor_read(cursor, fp - CALLER_SP_SLOT, &callers_sp))
		return false;

	bool is_still_in_rbx = cursor->was_interrupted && fp - METHOD_SLOT < cursor_sp(cursor);

	if (!(is_still_in_rbx ? cursor_get(cursor, CPU_BX, &method)
			      : cursor_read(cursor, fp - METHOD_SLOT, &method)) ||
	    !name_interpreted(walk, method, fp) ||
	    !try_way_out(walk, way_out_by_frame_pointer(), false))
		return false;
	/* The callee's locals and an adapter's copied arguments lie above the return address. */
	cursor_set(cursor, CPU_SP, callers_sp);
	return true;
}

static bool leave_call_stub(struct cursor *cursor)
{
	static const enum cpu_register saved[] = { CPU_BX, CPU_12, CPU_13, CPU_14, CPU_15 };
	uint64_t fp;
	uint64_t value;

	if (!cursor_get(cursor, CPU_FP, &fp) || !way_out_take(way_out_by_frame_pointer(), cursor))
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

	if (code_stepper_step(walk->unwinder->code_stepper, &caller, &code, false) != STEP_CALLER ||
	    !is_return_address(walk, cursor_pc(&caller), false))
		return false;
	*walk->cursor = caller;
	return true;
}

/* The method entry barrier pushes a word of its own between its return address and rbp. */
static bool leave_entry_barrier(const struct walk *walk)
{
	struct way_out way = { CPU_FP, true, 2 * WORD_SIZE, CPU_FP, 3 * WORD_SIZE, false };
	uint64_t fp;

	if (!cursor_read(walk->cursor, walk->cursor->registers[CPU_FP], &fp) ||
	    !try_way_out(walk, way, true))
		return false;
	cursor_set(walk->cursor, CPU_FP, fp);
	return true;
}

static bool step_stub(struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	struct way_out way;

	if (!cursor->was_interrupted && leave_by_size(walk, 0))
		return true;
	if (cursor->was_interrupted && stub_way_out(&walk->code, cursor_pc(cursor), &way) &&
	    try_way_out(walk, way, false))
		return true;
	if (leave_by_reading_code(walk, *cursor))
		return true;
	/* With a return address on top, rbp may still be an interpreted caller's. */
	if (try_way_out(walk, way_out_on_stack(0, false), true) ||
	    (!cursor->was_interrupted &&
	     try_way_out(walk, way_out_on_stack(WORD_SIZE, false), true)))
		return true;
	if (has_frame_within(cursor, MAX_STUB_FRAME_SIZE) &&
	    (try_way_out(walk, way_out_by_frame_pointer(), true) || leave_entry_barrier(walk)))
		return true;
	return cursor->was_interrupted &&
	       recover_frame_pointer(&walk->code, walk->blob,
				     code_site_at(walk->jvm, walk->blob, cursor_pc(cursor)),
				     cursor) &&
	       try_way_out(walk, way_out_by_frame_pointer(), true);
}

/* mov rsp, [r15 + d32]: what a virtual thread returns to when its callers are still on the heap. */
static bool may_be_return_barrier(struct walk *walk)
{
	uint64_t pc = cursor_pc(walk->cursor);
	size_t size;

	if (walk->cursor->was_interrupted || !strstr(walk->blob->name, "continuation"))
		return false;
	code_reader_at(&walk->code, pc, 1, &size);
	return !size || code_matches(&walk->code, pc, 0, "49 8b a7");
}

static bool step_blob(struct walk *walk)
{
	uint64_t pc = cursor_pc(walk->cursor);

	if (walk->blob->kind == BLOB_COMPILED)
		return step_compiled(walk);
	if (walk->blob->kind == BLOB_NATIVE_WRAPPER)
		return step_native_wrapper(walk);
	if (walk->blob->kind == BLOB_INTERPRETER)
		return step_interpreted(walk);
	give_name(walk, code_site_name(walk->jvm, walk->blob, pc, PC_IN_BODY));
	if (pc == walk->jvm->call_stub_return)
		return leave_call_stub(walk->cursor);
	if (may_be_return_barrier(walk)) {
		walk->frame->source = FRAME_GAP;
		walk->unwinder->truncation = TRUNCATION_VIRTUAL_THREAD;
		return false;
	}
	if (walk->blob->kind == BLOB_ADAPTER)
		return try_way_out(walk, adapter_way_out(&walk->code, walk->blob, pc), false);
	if (walk->blob->kind == BLOB_FRAMELESS_STUB &&
	    try_way_out(walk, way_out_on_stack(0, false), false))
		return true;
	return step_stub(walk);
}

/* Code that was first seen after the sample may have taken the place of what was running. */
static bool was_there_at_sample(const struct walk *walk)
{
	const struct copied_range *then = &walk->cursor->snapshot->code;
	uint64_t pc = cursor_pc(walk->cursor);
	struct frame blank = { 0 };
	struct code_reader live;
	size_t differences = 0;
	size_t size;

	if (walk->blob->first_seen_at <= walk->jvm->sample_time ||
	    walk->blob->kind == BLOB_INTERPRETER)
		return true;
	if (!walk->cursor->was_interrupted)
		return is_return_address(walk, pc, false);
	read_live_code(&live, walk->cursor, &blank);

	const uint8_t *now = code_reader_at(&live, pc, COMPARED_CODE_SIZE, &size);

	/* Calls and constants get patched, so some bytes may differ. */
	for (size_t i = 0; i < MIN(size, COMPARED_CODE_SIZE) && pc + i - then->address < then->size;
	     i++)
		differences += now[i] != then->bytes[pc + i - then->address];
	return differences <= COMPARED_CODE_SIZE / 3;
}

bool jvm_step(void *state, struct unwinder *unwinder, struct cursor *cursor, struct frame *frame,
	      enum step *step)
{
	struct walk walk = { .jvm = state, .unwinder = unwinder, .cursor = cursor, .frame = frame };
	struct frame blank = { 0 };

	if (frame->mapping->backing != BACKING_JIT)
		return false;
	if (walk.jvm->keeps_frame_pointer) {
		*step = code_stepper_step(unwinder->code_stepper, cursor, frame, true);
		return true;
	}
	if (!jvm_prepare(walk.jvm) || !is_in_code_cache(walk.jvm, frame->address))
		return false;
	jvm_enter_sample(walk.jvm, cursor->snapshot);
	walk.blob = blob_find(walk.jvm, cursor_pc(cursor));
	code_reader_init(&walk.code, cursor, &blank);
	*step = STEP_FAILED;
	if (walk.blob && !was_there_at_sample(&walk))
		give_name(&walk, NULL);
	else if (walk.blob && step_blob(&walk))
		*step = STEP_CALLER;
	return true;
}
