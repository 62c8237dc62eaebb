#include "user/unwind/unwinder.h"

#include "resolve/names/jit_names.h"
#include "user/unwind/cfi.h"
#include "user/unwind/frame_cache.h"
#include "user/unwind/roots.h"

struct unwinder {
	struct code_stepper *code_stepper;
	struct frame_cache *frame_cache;
	GArray *frames;
	bool has_dropped_frames;
	enum cause truncation; /* as the current step has set it */
};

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

void unwinder_reset(struct unwinder *unwinder)
{
	code_stepper_trim(unwinder->code_stepper);
	g_array_set_size(unwinder->frames, 0);
	unwinder->has_dropped_frames = false;
}

GArray *unwinder_frames(const struct unwinder *unwinder)
{
	return unwinder->frames;
}

void unwinder_add_frame(struct unwinder *unwinder, const struct frame *frame)
{
	if (frame->source == FRAME_HIDDEN)
		return;
	if (unwinder->frames->len < MAX_STACK_DEPTH)
		g_array_append_vals(unwinder->frames, frame, 1);
	else
		unwinder->has_dropped_frames = true;
}

void unwinder_set_truncation(struct unwinder *unwinder, enum cause cause)
{
	unwinder->truncation = cause;
}

struct code_stepper *unwinder_code_stepper(const struct unwinder *unwinder)
{
	return unwinder->code_stepper;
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
	/* CFI may count from sp in a function that also has a frame pointer. Its code tells. */
	if (rule && (rule->is_root || rule->cfa.base != CPU_SP || cursor_knows_sp(cursor)))
		return rule_apply(rule, cursor);
	if (file && !rule && cursor_is_at_process_entry(cursor))
		return STEP_ROOT;
	return code_stepper_step(unwinder->code_stepper, cursor, frame, keeps_frame_pointer);
}

enum cause unwinder_cause_at(const struct unwinder *unwinder, const struct snapshot *snapshot,
			     const struct frame *frame)
{
	const GArray *frames = unwinder->frames;
	enum frame_source shown =
		frames->len ? g_array_index(frames, struct frame, frames->len - 1).source
			    : FRAME_HIDDEN;

	if (snapshot->has_woken)
		return TRUNCATED_THREAD_WOKE;
	if (snapshot->is_32_bit)
		return TRUNCATED_32_BIT;
	if (!frame->mapping)
		return TRUNCATED_UNKNOWN_MAPPING;
	if (frame->source == FRAME_UNREADABLE)
		return TRUNCATED_UNREADABLE_FILE;
	if (frame->source == FRAME_NATIVE || shown == FRAME_TABLE)
		return TRUNCATED_NO_UNWIND_INFO;
	return shown == FRAME_UNNAMED || shown == FRAME_AMBIGUOUS ? TRUNCATED_IN_UNNAMED_CODE
								  : TRUNCATED_IN_RUNTIME;
}

/* This is a frame in a file that no runtime has claimed, with the cursor there. */
struct native_frame {
	struct frame frame;
	struct cursor cursor;
};

/* Tells whether the callee was the root, so that the step out of it has led to no true frame. */
static bool is_past_root(struct unwinder *unwinder, const struct native_frame *callee,
			 const struct cursor *cursor, const struct frame *frame)
{
	if (cursor->was_interrupted)
		return false;
	/* Most frames are let through by these cheap checks. */
	if (frame->mapping &&
	    (frame->source != FRAME_NATIVE ||
	     (!root_is_on_fiber(cursor) &&
	      cfi_rule_in_file(frame_file(frame), frame->file_address)) ||
	     code_stepper_is_return_address(unwinder->code_stepper, cursor, cursor_pc(cursor))))
		return false;
	return root_is_at(unwinder->code_stepper, &callee->cursor, &callee->frame);
}

/* A library's stub that ends a fiber, such as __start_context, tells what started it. */
static void add_fiber_exit(struct unwinder *unwinder, const struct cursor *cursor)
{
	struct frame frame = frame_cache_locate(unwinder->frame_cache, cursor_pc(cursor));
	unsigned int wanted = CODE_IS_ENTRY | CODE_ENDS_IN_TRAP;

	if (frame.source == FRAME_NATIVE &&
	    (code_stepper_traits(unwinder->code_stepper, cursor, &frame) & wanted) == wanted)
		unwinder_add_frame(unwinder, &frame);
}

static enum cause walk(struct unwinder *unwinder, struct cursor *cursor, struct stepper stepper)
{
	const struct snapshot *snapshot = cursor->snapshot;
	enum cause wrong_turn = CAUSE_NONE;
	struct native_frame last;
	bool is_native = false;

	for (int depth = 0; depth < MAX_STACK_DEPTH; depth++) {
		struct frame frame = frame_cache_locate(
			unwinder->frame_cache, cursor_pc(cursor) - !cursor->was_interrupted);
		enum step step = STEP_FAILED;

		frame.sp = cursor_sp(cursor);
		if (is_native && is_past_root(unwinder, &last, cursor, &frame)) {
			add_fiber_exit(unwinder, cursor);
			return CAUSE_NONE;
		}
		/* Only the leaf is known to be code; anything else out there is a wrong turn. */
		if (!frame.mapping && depth)
			return wrong_turn;
		*cursor->has_left_copy = false;
		unwinder->truncation = CAUSE_NONE;

		bool is_unclaimed = frame.mapping && !snapshot->is_32_bit &&
				    (!stepper.step || !stepper.step(stepper.context, unwinder,
								    cursor, &frame, &step));

		is_native = is_unclaimed && frame.source == FRAME_NATIVE;
		if (is_native)
			last = (struct native_frame){ .frame = frame, .cursor = *cursor };
		if (is_native && !depth && arch_may_be_new_thread(cursor->registers) &&
		    root_is_at(unwinder->code_stepper, cursor, &frame))
			step = STEP_ROOT;
		else if (is_unclaimed)
			step = unwinder_step(unwinder, cursor, &frame);
		if (is_native && step == STEP_FAILED &&
		    root_is_at(unwinder->code_stepper, &last.cursor, &frame))
			step = STEP_ROOT;
		unwinder_add_frame(unwinder, &frame);
		if (step == STEP_ROOT)
			return CAUSE_NONE;
		wrong_turn = unwinder_cause_at(unwinder, snapshot, &frame);
		if (step == STEP_CALLER)
			continue;
		if (unwinder->truncation)
			return unwinder->truncation;
		if (!*cursor->has_left_copy || snapshot->has_woken)
			return wrong_turn;
		return snapshot->is_degraded ? TRUNCATED_RING_FULL : TRUNCATED_TOO_DEEP;
	}
	return TRUNCATED_TOO_DEEP;
}

enum cause unwinder_run(struct unwinder *unwinder, struct process *process,
			const struct snapshot *snapshot, struct stepper stepper)
{
	struct cursor cursor = cursor_start(process, snapshot);
	bool has_left_copy = false;

	frame_cache_enter(unwinder->frame_cache, process, &snapshot->moment);
	cursor.has_left_copy = &has_left_copy;
	unwinder_reset(unwinder);

	enum cause cause = walk(unwinder, &cursor, stepper);

	return unwinder->has_dropped_frames ? TRUNCATED_TOO_DEEP : cause;
}
