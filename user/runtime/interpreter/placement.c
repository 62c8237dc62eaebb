#include "user/runtime/interpreter/placement.h"

#include "user/runtime/interpreter/functions.h"

/* A chain that is cut after so many frames has met the plan's limits. */
#define DEEP_CHAIN 128

struct placer {
	const struct interpreted_stack *stack;
	const GArray *native;
	GArray *result;
	guint next; /* the first interpreted frame that has no place yet */
	guint last; /* of its group */
};

struct interpreted_stack interpreted_stack_new(const char *runtime)
{
	return (struct interpreted_stack){
		.runtime = runtime,
		.frames = g_array_new(FALSE, FALSE, sizeof(struct interpreted_frame))
	};
}

void interpreted_stack_clear(struct interpreted_stack *stack)
{
	g_clear_pointer(&stack->frames, g_array_unref);
}

static struct interpreted_frame *frame_at(const struct interpreted_stack *stack, guint index)
{
	return &g_array_index(stack->frames, struct interpreted_frame, index);
}

bool interpreted_stack_add(struct interpreted_stack *stack, const struct inline_chain *site)
{
	struct interpreted_frame frame = { .site = site };

	if (stack->frames->len >= MAX_STACK_DEPTH) {
		stack->is_cut = true;
		return false;
	}
	if (!site)
		frame.site = marker_site(tier_find(stack->runtime, "interpreter"), UNREAD_NAME);
	g_array_append_val(stack->frames, frame);
	return true;
}

void interpreted_stack_end_group(struct interpreted_stack *stack, uint64_t stack_address)
{
	struct interpreted_frame *last =
		stack->frames->len ? frame_at(stack, stack->frames->len - 1) : NULL;

	if (!last || last->ends_group)
		return;
	last->ends_group = true;
	last->stack_address = stack_address;
}

bool interpreted_stack_cut_at_root(const struct interpreted_stack *stack, GArray *frames,
				   bool (*may_be_root)(const struct frame *frame))
{
	guint count = stack->frames->len;
	uint64_t address = count ? frame_at(stack, count - 1)->stack_address : 0;
	guint groups = 0;
	guint loops = 0;

	for (guint i = 0; i < count; i++)
		groups += frame_at(stack, i)->ends_group || i + 1 == count;
	for (guint i = 0; i < frames->len && !stack->is_cut; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if ((address ? frame->sp > address : loops >= groups) && may_be_root(frame)) {
			g_array_set_size(frames, i + 1);
			return true;
		}
		loops += stack->is_loop(stack->context, frame);
	}
	return false;
}

static bool is_done(const struct placer *placer)
{
	return placer->next == placer->stack->frames->len;
}

static void go_to_group(struct placer *placer, guint first)
{
	placer->next = placer->last = first;
	while (!is_done(placer) && !frame_at(placer->stack, placer->last)->ends_group)
		placer->last++;
}

static void add_site(GArray *frames, guint index, const struct frame *host,
		     const struct inline_chain *site)
{
	struct frame frame = {
		.source = FRAME_RUNTIME, .process = host->process, .sp = host->sp, .site = site
	};

	g_array_insert_val(frames, index, frame);
}

static void place_group(struct placer *placer, const struct frame *host)
{
	for (guint i = placer->next; i <= placer->last; i++)
		add_site(placer->result, placer->result->len, host,
			 frame_at(placer->stack, i)->site);
	go_to_group(placer, placer->last + 1);
}

static bool is_loop(const struct placer *placer, guint index)
{
	return placer->stack->is_loop(placer->stack->context,
				      &g_array_index(placer->native, struct frame, index));
}

static bool runs_next_group(const struct placer *placer, guint index)
{
	const struct frame *frame = &g_array_index(placer->native, struct frame, index);
	uint64_t address = frame_at(placer->stack, placer->last)->stack_address;

	if (!address || index + 1 == placer->native->len)
		return is_loop(placer, index);
	return address >= frame[0].sp && address < frame[1].sp;
}

/*
 * A call pushes its interpreted frame a moment before or after its native one. Counted from the
 * root, that leaves one over at the leaf. This gives 1 for a loop, -1 for a group, and else 0.
 */
static int excess_at_leaf(const struct placer *placer, enum cause truncation)
{
	int excess = 0;

	if (truncation || placer->stack->is_cut ||
	    frame_at(placer->stack, placer->last)->stack_address)
		return 0;
	for (guint i = 0; i < placer->native->len; i++)
		excess += is_loop(placer, i);
	if (!excess)
		return 0;
	for (guint i = 0; i < placer->stack->frames->len; i++)
		excess -= frame_at(placer->stack, i)->ends_group;
	return ABS(excess) == 1 ? excess : 0;
}

static void merge(struct placer *placer, int excess)
{
	const struct interpreted_stack *stack = placer->stack;
	bool has_met_loop = false;

	if (excess < 0)
		go_to_group(placer, placer->last + 1);
	for (guint i = 0; i < placer->native->len && !(is_done(placer) && stack->is_cut); i++) {
		const struct frame *frame = &g_array_index(placer->native, struct frame, i);

		if (!is_done(placer) && (has_met_loop || excess <= 0) &&
		    runs_next_group(placer, i)) {
			place_group(placer, frame);
			has_met_loop = true;
		} else if (!has_met_loop && is_loop(placer, i)) {
			add_site(placer->result, placer->result->len, frame,
				 marker_site(tier_find(stack->runtime, "stub"), stack->loop_name));
			has_met_loop = true;
		} else {
			g_array_append_vals(placer->result, frame, 1);
		}
	}
}

static enum cause why_cut(const struct interpreted_stack *stack, const struct snapshot *snapshot)
{
	if (snapshot->is_degraded)
		return TRUNCATED_RING_FULL;
	return stack->frames->len >= DEEP_CHAIN ? TRUNCATED_TOO_DEEP : TRUNCATED_IN_RUNTIME;
}

enum cause interpreted_stack_place(struct interpreted_stack *stack, const struct snapshot *snapshot,
				   GArray *frames, enum cause truncation)
{
	if (!stack->frames->len || !frames->len)
		return truncation;

	g_autoptr(GArray) native = g_array_copy(frames);
	struct placer placer = { .stack = stack, .native = native, .result = frames };

	interpreted_stack_end_group(stack, 0);
	g_array_set_size(frames, 0);
	go_to_group(&placer, 0);
	merge(&placer, excess_at_leaf(&placer, truncation));
	if (is_done(&placer) && stack->is_cut) {
		truncation = why_cut(stack, snapshot);
	} else if (!is_done(&placer)) {
		/* The native callers are lost, but the interpreted ones are still worth having. */
		struct frame gap = { .source = FRAME_GAP,
				     .process = g_array_index(native, struct frame, 0).process };

		g_array_append_val(frames, gap);
		while (!is_done(&placer))
			place_group(&placer, &gap);
		truncation = truncation ? truncation : TRUNCATED_IN_RUNTIME;
	}
	if (frames->len <= MAX_STACK_DEPTH)
		return truncation;
	g_array_set_size(frames, MAX_STACK_DEPTH);
	return TRUNCATED_TOO_DEEP;
}

void mark_innermost_call(GArray *frames, const struct mapped_file *file,
			 const struct inline_chain *marker)
{
	for (guint i = 0; i < frames->len; i++) {
		struct frame frame = g_array_index(frames, struct frame, i);

		if (frame_file(&frame) == file) {
			add_site(frames, i, &frame, marker);
			return;
		}
	}
}
