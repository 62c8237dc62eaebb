#include "user/unwind/unwinder.h"

#include "resolve/jit_names.h"
#include "user/unwind/cfi.h"

struct unwinder *unwinder_new(void)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);

	unwinder->code_stepper = code_stepper_new();
	unwinder->frame_cache = frame_cache_new();
	unwinder->frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	code_stepper_free(unwinder->code_stepper);
	g_free(unwinder->frame_cache);
	g_array_unref(unwinder->frames);
	g_free(unwinder);
}

/* musl's threads and makecontext's fibers start in assembly that has no unwind information. */
static bool is_thread_entry(const struct frame *frame)
{
	static const char *const entries[] = { "clone", "__clone", "__start_context", NULL };
	struct native_symbol symbol;

	/* makecontext forges a return address, which is the function's first byte. */
	native_names_find(frame_file(frame)->names, frame->file_address + 1, &symbol);

	g_autofree char *name = symbol.name;

	return name && g_strv_contains(entries, name);
}

/* In sigreturn, the pc is past the system call, which is the trampoline's last instruction. */
static const struct rule *rule_of_sigreturn(const struct frame *frame)
{
	const struct rule *rule = cfi_rule_in_file(frame_file(frame), frame->file_address - 1);

	return rule && rule->is_signal_frame ? rule : NULL;
}

enum step unwinder_step(struct unwinder *unwinder, struct cursor *cursor, const struct frame *frame)
{
	struct mapped_file *file = frame_file(frame);
	const struct rule *rule = file ? cfi_rule_in_file(file, frame->file_address) : NULL;
	bool keeps_frame_pointer = frame->code && jit_name_tier(frame->code)->keeps_frame_pointer;

	if (!rule && file && cursor->was_interrupted)
		rule = rule_of_sigreturn(frame);
	if (rule)
		return rule_apply(rule, cursor);
	if (file && cursor_is_at_process_entry(cursor))
		return STEP_ROOT;
	if (file && !frame->code && !cursor->was_interrupted && is_thread_entry(frame))
		return STEP_ROOT;
	return code_stepper_step(unwinder->code_stepper, cursor, frame, keeps_frame_pointer);
}

static bool walk(struct unwinder *unwinder, struct cursor *cursor, struct stepper stepper,
		 struct trail *trail)
{
	enum step step = STEP_CALLER;

	for (int depth = 0; step == STEP_CALLER && depth < MAX_STACK_DEPTH; depth++) {
		if (trail && trail_join(trail, cursor))
			return true;

		struct frame frame = frame_cache_locate(
			unwinder->frame_cache, cursor_pc(cursor) - !cursor->was_interrupted);

		/* Only the leaf is known to be code; anything else out there is a wrong turn. */
		if (!frame.mapping && depth)
			return false;
		if (!frame.mapping || cursor->snapshot->is_32_bit)
			step = STEP_FAILED;
		else if (!stepper.step ||
			 !stepper.step(stepper.context, unwinder, cursor, &frame, &step))
			step = unwinder_step(unwinder, cursor, &frame);
		if (frame.source != FRAME_HIDDEN)
			g_array_append_val(unwinder->frames, frame);
		if (trail)
			trail_add(trail, &frame);
	}
	return step == STEP_ROOT;
}

bool unwinder_run(struct unwinder *unwinder, struct process *process,
		  const struct snapshot *snapshot, struct stepper stepper, struct trail *trail)
{
	struct cursor cursor = cursor_start(process, snapshot);
	uint64_t version = frame_cache_enter(unwinder->frame_cache, process, &snapshot->moment);

	g_array_set_size(unwinder->frames, 0);
	if (trail)
		trail_begin(trail, &cursor, version);

	bool is_whole = walk(unwinder, &cursor, stepper, trail);

	unwinder->shared_frames = trail ? trail_end(trail, is_whole) : 0;
	return is_whole;
}
