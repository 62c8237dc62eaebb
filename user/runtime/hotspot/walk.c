#include "user/runtime/hotspot/walk.h"

#include "user/runtime/hotspot/methods.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/threads.h"
#include "user/unwind/code_reader.h"

#define COMPARED_CODE_SIZE 64

/* The reader gives what is in the process's memory now, and not what was sampled. */
static void read_live_code(struct code_reader *code, const struct cursor *cursor,
			   const struct frame *blank)
{
	static const struct copied_range no_window;

	code_reader_init(code, cursor, blank);
	code->window = &no_window;
}

static bool follows_call(const struct walk *walk, struct pc_info *site, uint64_t pc)
{
	struct frame blank = { 0 };
	struct code_reader code;

	if (!site->is_checked_for_call) {
		read_live_code(&code, walk->cursor, &blank);
		site->follows_call = arch_call_before(&code.code, pc) != CALL_ABSENT;
		site->is_checked_for_call = true;
	}
	return site->follows_call;
}

/* Compiled code lists every place where a Java method returns to it, but not its calls of stubs. */
static bool walk_is_return_address(const struct walk *walk, uint64_t pc, bool is_from_java)
{
	if (walk_find_known(walk->jvm, pc))
		return true;

	struct blob *blob = blob_find(walk->jvm, pc);

	if (!blob)
		return !is_from_java && !is_in_code_cache(walk->jvm, pc) &&
		       code_stepper_is_return_address(unwinder_code_stepper(walk->unwinder),
						      walk->cursor, pc);
	if (blob->kind == BLOB_INTERPRETER || pc == walk->jvm->call_stub_return ||
	    blob_is_deopt_handler(blob, pc) ||
	    (blob->method && blob->method == walk->jvm->continuations.enter_method))
		return true;

	struct pc_info *site = pc_info_at(walk->jvm, blob, pc);

	if (blob->kind == BLOB_COMPILED && site->table_was_read &&
	    (site->is_safepoint || is_from_java))
		return site->is_safepoint;
	return blob_is_of_continuations(blob) || follows_call(walk, site, pc);
}

/* What an earlier callee left behind leads on too, but its call is bound to another method. */
static bool called_another_method(const struct walk *walk, uint64_t pc)
{
	struct blob *caller = blob_find(walk->jvm, pc);

	if (walk->blob->kind != BLOB_COMPILED || !caller || caller->kind != BLOB_COMPILED ||
	    blob_is_deopt_handler(caller, pc))
		return false;

	struct pc_info *site = pc_info_at(walk->jvm, caller, pc);

	if (site->call_read_at < walk->jvm->sample_time) {
		site->call_read_at = clock_now(CLOCK_MONOTONIC);
		site->call_target = direct_call_target(walk->jvm->process, pc);
	}

	const struct blob *callee = blob_find(walk->jvm, site->call_target);

	return callee && callee->kind == BLOB_COMPILED && callee->method != walk->blob->method;
}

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

bool walk_try_rule(const struct walk *walk, struct exit_rule rule, bool is_a_guess)
{
	/* A method's calls of the VM may pass through its stubs too. */
	bool is_java = walk->blob->kind <= BLOB_INTERPRETER &&
		       !(walk->frame->source == FRAME_HIDDEN && walk->blob->kind == BLOB_COMPILED);
	struct cursor caller = *walk->cursor;

	if (!exit_rule_apply(rule, &caller) ||
	    !walk_is_return_address(walk, cursor_pc(&caller), is_java) ||
	    (is_a_guess &&
	     (!leads_on(walk, &caller) || called_another_method(walk, cursor_pc(&caller)))))
		return false;
	*walk->cursor = caller;
	return true;
}

bool walk_leave_by_reading_code(const struct walk *walk)
{
	struct cursor caller = *walk->cursor;
	struct frame code = { .process = caller.process,
			      .address = cursor_pc(&caller),
			      .mapping = walk->frame->mapping };

	if (code_stepper_step(unwinder_code_stepper(walk->unwinder), &caller, &code, false) !=
		    STEP_CALLER ||
	    !cursor_knows_sp(&caller) || !walk_is_return_address(walk, cursor_pc(&caller), false))
		return false;
	*walk->cursor = caller;
	return true;
}

bool walk_leave_by_size(const struct walk *walk, uint64_t pushed, bool is_a_guess)
{
	uint64_t size = walk->blob->frame_size;

	return size &&
	       walk_try_rule(walk, exit_above(CPU_SP, pushed + size - WORD_SIZE, true), is_a_guess);
}

bool walk_has_frame_within(const struct walk *walk, uint64_t size)
{
	uint64_t fp;

	return cursor_get(walk->cursor, CPU_FP, &fp) && fp - cursor_sp(walk->cursor) <= size;
}

void walk_give_name(const struct walk *walk, const struct inline_chain *site)
{
	struct frame *frame = walk->frame;

	frame->site = site;
	frame->source = site ? FRAME_RUNTIME : FRAME_AMBIGUOUS;
	frame->code = NULL;
	frame->may_change = false;
}

static uint64_t bytecode_index(struct bytecode_pointer pointer, const struct method *method)
{
	if (pointer.in_register - method->bytecodes < method->code_size)
		return pointer.in_register - method->bytecodes;
	return pointer.is_in_frame && method->code_size ? pointer.in_frame - method->bytecodes : 0;
}

/* The bytecode pointer was copied at the sample, so it ties the frame to the method read later. */
bool walk_name_interpreted(const struct walk *walk, uint64_t address,
			   struct bytecode_pointer pointer)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		struct method *method;
		enum method_match match = method_find(walk->jvm, address, &method);

		if (match != METHOD_FOUND) {
			walk_give_name(walk, NULL);
			return match == METHOD_AMBIGUOUS;
		}

		uint64_t index = bytecode_index(pointer, method);

		if (index <= method->code_size) {
			walk_give_name(walk, method_interpreted_site(method, (int64_t)index));
			return true;
		}
		method_doubt(walk->jvm, address);
	}
	walk_give_name(walk, NULL);
	return true;
}

void walk_remember_compiled(const struct walk *walk, uint64_t pc)
{
	struct jvm *jvm = walk->jvm;
	const struct blob *blob = walk->blob;
	struct method *method;

	if (walk->frame->source != FRAME_RUNTIME ||
	    method_find(jvm, blob->method, &method) != METHOD_FOUND)
		return;

	struct known_frame known = {
		.key = pc,
		.valid_until = MIN(blob_valid_until(jvm, blob), method_valid_until(jvm, method)),
		.site = walk->frame->site,
		.frame_size = blob->frame_size,
	};

	known_frames_add(&jvm->known_frames, known, MAX(blob->known_from, method->known_from));
}

void walk_remember_interpreted(const struct walk *walk, uint64_t pc, uint64_t address,
			       uint64_t bytecode_pointer)
{
	struct jvm *jvm = walk->jvm;
	struct method *method;

	if (walk->frame->source != FRAME_RUNTIME || !jvm->transitions ||
	    bytecode_pointer > INT64_MAX || method_find(jvm, address, &method) != METHOD_FOUND)
		return;

	struct known_frame known = {
		.key = ~bytecode_pointer,
		.valid_until = method_valid_until(jvm, method),
		.site = walk->frame->site,
		.method = address,
	};

	known_frames_add(&jvm->known_frames, known, method->known_from);
	known_frames_add(&jvm->known_frames,
			 (struct known_frame){ .key = pc, .valid_until = UINT64_MAX }, 0);
}

/* Code that was first seen after the sample may have taken the place of what was running. */
bool walk_was_there_at_sample(const struct walk *walk)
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
		return walk_is_return_address(walk, pc, false);
	read_live_code(&live, walk->cursor, &blank);

	const uint8_t *now = code_reader_at(&live, pc, COMPARED_CODE_SIZE, &size);

	/* Calls and constants get patched, so some bytes may differ. */
	for (size_t i = 0; i < MIN(size, COMPARED_CODE_SIZE) && pc + i - then->address < then->size;
	     i++)
		differences += now[i] != then->bytes[pc + i - then->address];
	return differences <= COMPARED_CODE_SIZE / 3;
}

guint innermost_java_frame(const GArray *frames)
{
	const struct tier *stub = tier_find(HOTSPOT_NAME, "stub");
	guint index = 0;

	for (; index < frames->len; index++) {
		const struct frame *frame = &g_array_index(frames, struct frame, index);

		if (frame->source == FRAME_RUNTIME && frame->site->tier != stub &&
		    !strcmp(frame->site->tier->runtime, HOTSPOT_NAME))
			break;
	}
	return index;
}
