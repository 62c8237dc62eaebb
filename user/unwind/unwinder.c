#include "user/unwind/unwinder.h"

#include "resolve/names/jit_names.h"
#include "user/unwind/cfi.h"
#include "user/unwind/roots.h"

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

/* A frame in a file that no runtime has claimed, and the cursor there. */
struct native_frame {
	struct frame frame;
	struct cursor cursor;
};

/* Whether the frame that a step out of `callee` has led to is none, as the callee is the root. */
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

static void add_frame(struct unwinder *unwinder, const struct frame *frame)
{
	if (frame->source != FRAME_HIDDEN)
		g_array_append_vals(unwinder->frames, frame, 1);
}

/* A library's stub that ends a fiber, such as __start_context, tells what started it. */
static void add_fiber_exit(struct unwinder *unwinder, const struct cursor *cursor)
{
	struct frame frame = frame_cache_locate(unwinder->frame_cache, cursor_pc(cursor));
	unsigned int wanted = CODE_IS_ENTRY | CODE_ENDS_IN_TRAP;

	if (frame.source == FRAME_NATIVE &&
	    (code_stepper_traits(unwinder->code_stepper, cursor, &frame) & wanted) == wanted)
		add_frame(unwinder, &frame);
}

static enum truncation walk(struct unwinder *unwinder, struct cursor *cursor,
			    struct stepper stepper)
{
	const struct snapshot *snapshot = cursor->snapshot;
	enum truncation wrong_turn = TRUNCATION_NONE;
	struct native_frame last;
	bool is_native = false;

	for (int depth = 0; depth < MAX_STACK_DEPTH; depth++) {

		struct frame frame = frame_cache_locate(
			unwinder->frame_cache, cursor_pc(cursor) - !cursor->was_interrupted);
		enum step step = STEP_FAILED;

		if (is_native && is_past_root(unwinder, &last, cursor, &frame)) {
			add_fiber_exit(unwinder, cursor);
			return TRUNCATION_NONE;
		}
		/* Only the leaf is known to be code; anything else out there is a wrong turn. */
		if (!frame.mapping && depth)
			return wrong_turn;
		*cursor->has_left_copy = false;
		unwinder->truncation = TRUNCATION_NONE;

		bool is_unclaimed = frame.mapping && !snapshot->is_32_bit &&
				    (!stepper.step || !stepper.step(stepper.context, unwinder,
								    cursor, &frame, &step));

		is_native = is_unclaimed && frame.source == FRAME_NATIVE;
		if (is_native)
			last = (struct native_frame){ frame, *cursor };
		if (is_unclaimed)
			step = unwinder_step(unwinder, cursor, &frame);
		if (is_native && step == STEP_FAILED &&
		    root_is_at(unwinder->code_stepper, &last.cursor, &frame))
			step = STEP_ROOT;
		add_frame(unwinder, &frame);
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
		  const struct snapshot *snapshot, struct stepper stepper)
{
	struct cursor cursor = cursor_start(process, snapshot);
	bool has_left_copy = false;

	frame_cache_enter(unwinder->frame_cache, process, &snapshot->moment);
	cursor.has_left_copy = &has_left_copy;
	g_array_set_size(unwinder->frames, 0);
	unwinder->truncation = walk(unwinder, &cursor, stepper);
	return !unwinder->truncation;
}
