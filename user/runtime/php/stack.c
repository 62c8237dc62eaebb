#include "user/runtime/php/stack.h"

#include "user/runtime/interpreter/placement.h"
#include "user/runtime/php/build.h"
#include "user/runtime/php/reads.h"

struct placing {
	struct php_reader *reader;
	const struct php_sample *sample;
	GArray *frames; /* of php_frame */
	struct interpreted_stack stack;
	guint next; /* the first frame that is not in the stack yet */
	guint next_group;
	const struct tier *interpreter;
	const struct tier *of_callers;
};

static const struct php_frame *frame_at(const struct placing *placing, guint index)
{
	return &g_array_index(placing->frames, struct php_frame, index);
}

static const struct php_loop *loop_at(const struct php_sample *sample, guint index)
{
	return &g_array_index(sample->loops, struct php_loop, index);
}

/*
 * A switch makes a frame current a moment before or after it has its caller. So only the frame that
 * the innermost loop runs is sure, with its callers. Returns false if that is not in the chain.
 */
static bool drop_unsure_frames(struct placing *placing)
{
	for (guint i = 0; i < placing->frames->len; i++) {
		if (frame_at(placing, i)->address != loop_at(placing->sample, 0)->frame)
			continue;
		placing->next = i - (i && frame_at(placing, i - 1)->is_builtin);
		for (guint j = 0; j < placing->next; j++)
			g_array_index(placing->frames, struct php_frame, j).ends_group = false;
		return true;
	}
	g_array_set_size(placing->frames, 0);
	return false;
}

/* The innermost frame saves its instruction only now and then, and compiled code keeps none. */
static uint32_t line_of(struct placing *placing, guint index, const struct php_loop *loop)
{
	const struct php_frame *frame = frame_at(placing, index);

	if (index)
		return frame->saved_line;
	if (!loop || loop->jit_tier || loop->frame != frame->address)
		return 0;
	return php_running_line(placing->reader, frame, loop->opline);
}

/* The loop may be NULL. Its code tells the tier only of the innermost function that it runs. */
static void add_group(struct placing *placing, const struct php_loop *loop)
{
	const struct tier *tier = !loop		   ? placing->of_callers
				  : loop->jit_tier ? loop->jit_tier
						   : placing->interpreter;

	while (placing->next < placing->frames->len) {
		guint index = placing->next++;
		const struct php_frame *frame = frame_at(placing, index);
		const struct inline_chain *site = NULL;

		if (frame->function && frame->is_builtin)
			site = function_site(frame->function, tier_find(PHP_NAME, "builtin"), 0);
		else if (frame->function)
			site = function_site(frame->function, tier, line_of(placing, index, loop));
		interpreted_stack_add(&placing->stack, site);
		if (!frame->is_builtin)
			tier = placing->of_callers;
		if (frame->ends_group)
			break;
	}
	placing->next_group++;
}

static void skip_group(struct placing *placing)
{
	while (placing->next < placing->frames->len &&
	       !frame_at(placing, placing->next++)->ends_group)
		;
	placing->next_group++;
}

/*
 * A group with no loop is about to start or has just ended, if it is the innermost. Further out it
 * is a generator that delegates to an iterator, and joins its caller's group.
 */
static void add_groups_up_to(struct placing *placing, const struct php_loop *loop)
{
	while (placing->next_group < loop->group) {
		if (placing->stack.frames->len)
			add_group(placing, NULL);
		else
			skip_group(placing);
	}
	add_group(placing, loop);
	interpreted_stack_end_group(&placing->stack, loop->sp);
}

/* Where a call pushes nothing, a callee without a frame has the loop's sp too. */
static const struct php_loop *loop_of(const struct php_sample *sample, const struct frame *frame)
{
	const struct php_loop *loop = last_in_array_at_or_below(sample->loops, frame->sp);

	return loop && loop->sp == frame->sp && loop->address == frame->address ? loop : NULL;
}

static bool has_group(void *context, const struct frame *frame)
{
	const struct php_loop *loop = loop_of(((const struct placing *)context)->sample, frame);

	return loop && loop->group != NO_GROUP;
}

/* A loop that has no group is starting or ending, unless the chain could not be read. */
static void name_idle_loops(const struct php_sample *sample, bool is_read)
{
	for (guint i = 0; i < sample->native->len; i++) {
		struct frame *frame = &g_array_index(sample->native, struct frame, i);
		const struct php_loop *loop = loop_of(sample, frame);

		if (!loop || loop->group != NO_GROUP)
			continue;
		*frame = (struct frame){
			.source = FRAME_RUNTIME,
			.process = frame->process,
			.sp = frame->sp,
			.site = is_read ? marker_site(tier_find(PHP_NAME, "stub"), PHP_LOOP_NAME)
					: marker_site(tier_find(PHP_NAME, "interpreter"),
						      UNREAD_NAME),
		};
	}
}

enum cause php_place_frames(struct php_reader *reader, const struct php_sample *sample)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct php_frame));
	struct placing placing = {
		.reader = reader,
		.sample = sample,
		.frames = frames,
		.stack = interpreted_stack_new(PHP_NAME),
		.interpreter = tier_find(PHP_NAME, "interpreter"),
		.of_callers = tier_find(PHP_NAME, sample->has_jit ? "unknown" : "interpreter"),
	};
	uint64_t innermost;
	bool is_read = copied_note(reader->copies, PHP_NAME, PHP_CURRENT_FRAME_NOTE, &innermost);
	bool is_whole = php_read_frames(reader, innermost, frames);

	/* The plan has met its limits within this frame. */
	if (!is_whole && frames->len && !frame_at(&placing, frames->len - 1)->function)
		g_array_set_size(frames, frames->len - 1);
	if (sample->is_switching && sample->loops->len && !drop_unsure_frames(&placing))
		is_read = false;
	php_match_loops(sample->loops, frames, is_whole && !sample->truncation);
	for (guint i = 0; i < sample->loops->len; i++) {
		if (loop_at(sample, i)->group != NO_GROUP)
			add_groups_up_to(&placing, loop_at(sample, i));
	}
	while (sample->truncation && placing.next < frames->len)
		add_group(&placing, NULL);
	name_idle_loops(sample, is_read && frames->len);
	placing.stack.is_cut = !is_whole;
	placing.stack.is_loop = has_group;
	placing.stack.context = &placing;
	placing.stack.loop_name = PHP_LOOP_NAME;

	enum cause truncation = interpreted_stack_place(&placing.stack, sample->snapshot,
							sample->native, sample->truncation);

	interpreted_stack_clear(&placing.stack);
	return truncation;
}
