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

enum truncation truncation_at(const struct snapshot *snapshot, const struct frame *frame)
{
	if (snapshot->has_woken)
		return TRUNCATION_THREAD_WOKE;
	if (snapshot->is_32_bit)
		return TRUNCATION_32_BIT;
	if (!frame->mapping)
		return TRUNCATION_UNKNOWN_MAPPING;
	if (frame->source == FRAME_UNREADABLE)
		return TRUNCATION_UNREADABLE_FILE;
	return frame->source == FRAME_NATIVE ? TRUNCATION_NO_UNWIND_INFO
					     : TRUNCATION_GENERATED_CODE;
}

static enum truncation truncation_of_copy(const struct snapshot *snapshot)
{
	if (snapshot->is_degraded)
		return TRUNCATION_FULL_RING;
	return snapshot->stack_top ? TRUNCATION_DEEP_STACK : TRUNCATION_DEEP_FIBER;
}

static enum truncation walk(struct unwinder *unwinder, struct cursor *cursor,
			    struct stepper stepper, struct trail *trail)
{
	const struct snapshot *snapshot = cursor->snapshot;
	enum truncation wrong_turn = TRUNCATION_NONE;

	for (int depth = 0; depth < MAX_STACK_DEPTH; depth++) {
		if (trail && trail_join(trail, cursor))
			return TRUNCATION_NONE;

		struct frame frame = frame_cache_locate(
			unwinder->frame_cache, cursor_pc(cursor) - !cursor->was_interrupted);
		enum step step = STEP_FAILED;

		/* Only the leaf is known to be code; anything else out there is a wrong turn. */
		if (!frame.mapping && depth)
			return wrong_turn;
		*cursor->has_left_copy = false;
		unwinder->truncation = TRUNCATION_NONE;
		if (frame.mapping && !snapshot->is_32_bit &&
		    (!stepper.step ||
		     !stepper.step(stepper.context, unwinder, cursor, &frame, &step)))
			step = unwinder_step(unwinder, cursor, &frame);
		if (frame.source != FRAME_HIDDEN)
			g_array_append_val(unwinder->frames, frame);
		if (trail)
			trail_add(trail, &frame);
		if (step == STEP_ROOT)
			return TRUNCATION_NONE;
		wrong_turn = truncation_at(snapshot, &frame);
		if (step == STEP_CALLER)
			continue;
		if (unwinder->truncation)
			return unwinder->truncation;
		return *cursor->has_left_copy && !snapshot->has_woken ? truncation_of_copy(snapshot)
								      : wrong_turn;
	}
	return TRUNCATION_TOO_MANY_FRAMES;
}

bool unwinder_run(struct unwinder *unwinder, struct process *process,
		  const struct snapshot *snapshot, struct stepper stepper, struct trail *trail)
{
	struct cursor cursor = cursor_start(process, snapshot);
	uint64_t version = frame_cache_enter(unwinder->frame_cache, process, &snapshot->moment);
	bool has_left_copy = false;

	cursor.has_left_copy = &has_left_copy;
	g_array_set_size(unwinder->frames, 0);
	if (trail)
		trail_begin(trail, &cursor, version);
	unwinder->truncation = walk(unwinder, &cursor, stepper, trail);

	bool is_whole = !unwinder->truncation;

	unwinder->shared_frames = trail ? trail_end(trail, is_whole) : 0;
	return is_whole;
}
