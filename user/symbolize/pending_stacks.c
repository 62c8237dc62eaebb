#include "user/symbolize/pending_stacks.h"

#include "user/profile/sample_times.h"

#define SETTLE_INTERVAL (500 * MILLISECOND)
/* A writer that has flushed this long after a sample has nothing more to say about it. */
#define MAX_WRITER_DELAY (5 * SECOND)

struct placeholder {
	uint64_t address;
	struct mapping *mapping;
	bool was_unnamed;
};

static void free_placeholder(void *data)
{
	struct placeholder *placeholder = data;

	mapping_unref(placeholder->mapping);
	g_free(placeholder);
}

static void reset_placeholders(struct pending_stacks *queue)
{
	g_hash_table_remove_all(queue->placeholders);
	for (size_t i = 0; i < G_N_ELEMENTS(queue->owners); i++)
		queue->owners[i] = unique_id();
}

void pending_stacks_init(struct pending_stacks *queue, struct process *process)
{
	*queue = (struct pending_stacks){
		.process = process,
		.waiting = g_array_new(FALSE, FALSE, sizeof(struct pending_sample)),
		.held = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.placeholders = g_hash_table_new_full(NULL, NULL, NULL, free_placeholder),
	};
	reset_placeholders(queue);
}

void pending_stacks_clear(struct pending_stacks *queue)
{
	g_array_unref(queue->waiting);
	g_hash_table_unref(queue->held);
	g_hash_table_unref(queue->placeholders);
}

static uint32_t hold_place(struct pending_stacks *queue, struct symbolizer *symbolizer,
			   const struct frame *frame)
{
	struct placeholder placeholder = { frame->address, frame->mapping, !frame->code };
	bool is_new;
	uint32_t location = symbolizer_placeholder(
		symbolizer, queue->owners[placeholder.was_unnamed], frame->address, &is_new);

	if (is_new) {
		g_rc_box_acquire(frame->mapping);
		g_hash_table_insert(queue->placeholders, GUINT_TO_POINTER(location),
				    g_memdup2(&placeholder, sizeof(placeholder)));
	}
	return location;
}

static uint32_t locate(struct symbolizer *symbolizer, const struct frame *frame,
		       struct pending_sample *sample)
{
	sample->is_ambiguous |= frame->source == FRAME_AMBIGUOUS;
	sample->is_unnamed |= frame->source == FRAME_AMBIGUOUS || frame->source == FRAME_UNNAMED;
	return symbolize_frame(symbolizer, frame);
}

static enum cause why_unnamed(const struct pending_stacks *queue,
			      const struct pending_sample *pending, struct flaws flaws)
{
	if (!flaws.has_unnamed_code)
		return flaws.hides_function ? UNNAMED_INTERPRETED : CAUSE_NONE;
	if (pending->is_named_from_memory)
		return pending->is_degraded ? UNNAMED_RING_FULL : UNNAMED_UNREAD;
	if (pending->is_ambiguous)
		return UNNAMED_AMBIGUOUS;
	return jit_tables_count(queue->process) ? UNNAMED_UNLISTED : UNNAMED_NO_TABLE;
}

static void count_cause(struct pending_stacks *queue, struct profile *profile, enum cause cause,
			uint64_t samples)
{
	if (cause == CAUSE_NONE)
		return;
	queue->counted.by_cause[cause] += samples;
	profile->quality.by_cause[cause] += samples;
}

void pending_stacks_count_flaws(struct pending_stacks *queue, struct symbolizer *symbolizer,
				const struct pending_sample *pending)
{
	const struct sample *sample = &pending->sample;
	struct flaws flaws = flaws_of(&symbolizer->flaws, sample);
	enum cause unnamed = why_unnamed(queue, pending, flaws);

	tally_add(&queue->counted.tally, sample, flaws);
	count_cause(queue, symbolizer->profile, pending->truncation, sample->count);
	count_cause(queue, symbolizer->profile, unnamed, sample->count);
	if (unnamed == UNNAMED_INTERPRETED)
		queue->counted.by_interpreter[flaws.interpreter] += sample->count;
	queue->counted.degraded += pending->is_degraded * sample->count;
	symbolizer->profile->quality.ambiguous += pending->is_ambiguous * sample->count;
}

static void count(struct pending_stacks *queue, struct symbolizer *symbolizer,
		  const struct pending_sample *pending)
{
	struct profile *profile = symbolizer->profile;
	struct timed_sample timed = { .time = pending->time + symbolizer->clock_offset,
				      .sample = pending->sample };

	if (pending->is_repeat)
		profile_repeat_sample(profile, timed);
	else
		profile_add_timed_sample(profile, timed);
	pending_stacks_count_flaws(queue, symbolizer, pending);
}

struct pending_sample pending_stacks_prepare(struct pending_stacks *queue,
					     struct symbolizer *symbolizer,
					     const struct unwound_sample *unwound)
{
	struct pending_sample pending = {
		.moment = unwound->moment,
		.time = unwound->moment.time,
		.truncation = unwound->truncation,
		.is_degraded = unwound->is_degraded,
		.is_named_from_memory = unwound->is_named_from_memory,
	};
	struct profile *profile = symbolizer->profile;
	uint32_t stack = EMPTY_STACK;

	if (pending.truncation)
		stack = profile_add_call(profile, stack, symbolizer->truncated);
	for (guint i = unwound->frames->len; i-- > 0;) {
		const struct frame *frame = &g_array_index(unwound->frames, struct frame, i);

		pending.has_placeholders |= frame->may_change;
		stack = profile_add_call(profile, stack,
					 frame->may_change ? hold_place(queue, symbolizer, frame)
							   : locate(symbolizer, frame, &pending));
	}
	if (unwound->is_kernel_stack_cut) {
		stack = profile_add_call(profile, stack, symbolizer->truncated);
		pending.truncation = pending.truncation ? pending.truncation : TRUNCATED_KERNEL;
	}
	/* A return address may be the first byte of the next function. */
	for (size_t i = unwound->kernel_depth; i-- > 0;)
		stack = profile_add_call(
			profile, stack,
			symbolize_kernel_code(symbolizer, unwound->kernel_frames[i] - (i > 0)));
	if (unwound->moment.time > queue->latest.time)
		queue->latest = unwound->moment;
	pending.sample =
		(struct sample){ stack, unwound->thread, unwound->count, unwound->value, 0 };
	return pending;
}

void pending_stacks_add(struct pending_stacks *queue, struct symbolizer *symbolizer,
			const struct pending_sample *sample)
{
	if (sample->has_placeholders)
		g_array_append_vals(queue->waiting, sample, 1);
	else
		count(queue, symbolizer, sample);
}

void pending_stacks_hold(struct pending_stacks *queue, uint64_t key,
			 const struct pending_sample *sample)
{
	g_hash_table_insert(queue->held, GSIZE_TO_POINTER(key), g_memdup2(sample, sizeof(*sample)));
}

struct pending_sample *pending_stacks_held(const struct pending_stacks *queue, uint64_t key)
{
	return g_hash_table_lookup(queue->held, GSIZE_TO_POINTER(key));
}

/* False if it should go on waiting. `locations` is room to work in. */
static bool fill_placeholders(struct pending_stacks *queue, struct symbolizer *symbolizer,
			      struct pending_sample *pending, uint64_t deadline, GArray *locations)
{
	struct profile *profile = symbolizer->profile;
	struct pending_sample filled = *pending;
	uint32_t stack = pending->sample.stack;

	g_array_set_size(locations, 0);
	for (; stack != EMPTY_STACK; stack = profile_stack(profile, stack)->caller) {
		uint32_t location = profile_stack(profile, stack)->location;
		const struct placeholder *placeholder =
			g_hash_table_lookup(queue->placeholders, GUINT_TO_POINTER(location));

		if (placeholder) {
			struct frame frame = { .address = placeholder->address,
					       .mapping = placeholder->mapping };

			frame_consult_tables(queue->process, &frame, &filled.moment,
					     placeholder->was_unnamed);
			if (frame.may_change && filled.moment.time > deadline)
				return false;
			if (frame.may_change && jit_tables_are_behind(queue->process))
				frame.source = FRAME_AMBIGUOUS;
			location = locate(symbolizer, &frame, &filled);
		}
		g_array_append_val(locations, location);
	}
	for (guint i = locations->len; i-- > 0;)
		stack = profile_add_call(profile, stack, g_array_index(locations, uint32_t, i));
	filled.sample.stack = stack;
	filled.has_placeholders = false;
	*pending = filled;
	return true;
}

static void count_waiting(struct pending_stacks *queue, struct symbolizer *symbolizer,
			  uint64_t deadline)
{
	g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct pending_sample *samples = (struct pending_sample *)queue->waiting->data;
	struct pending_sample *held;
	GHashTableIter iterator;
	guint kept = 0;

	for (guint i = 0; i < queue->waiting->len; i++) {
		if (fill_placeholders(queue, symbolizer, &samples[i], deadline, locations))
			count(queue, symbolizer, &samples[i]);
		else
			samples[kept++] = samples[i];
	}
	g_array_set_size(queue->waiting, kept);
	g_hash_table_iter_init(&iterator, queue->held);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&held)) {
		if (held->has_placeholders)
			fill_placeholders(queue, symbolizer, held, deadline, locations);
	}
}

void pending_stacks_settle(struct pending_stacks *queue, struct symbolizer *symbolizer)
{
	uint64_t grown_at = jit_tables_grown_at(queue->process);

	if (grown_at >= queue->settled_at + SETTLE_INTERVAL) {
		queue->settled_at = grown_at;
		count_waiting(queue, symbolizer,
			      jit_tables_are_behind(queue->process)
				      ? 0
				      : grown_at - MIN(grown_at, MAX_WRITER_DELAY));
	}
	if (grown_at <= queue->horizon.time)
		return;

	/* Another CPU may yet deliver an older sample, so the tables stay one round behind. */
	const struct pending_sample *oldest = (const struct pending_sample *)queue->waiting->data;

	jit_tables_forget(queue->process,
			  queue->waiting->len && oldest->moment.time < queue->horizon.time
				  ? &oldest->moment
				  : &queue->horizon);
	queue->horizon = queue->latest;
}

void pending_stacks_flush(struct pending_stacks *queue, struct symbolizer *symbolizer)
{
	if (queue->waiting->len) {
		jit_tables_search(queue->process, REFRESH_LAST);
		jit_tables_refresh(queue->process, REFRESH_LAST);
	}
	count_waiting(queue, symbolizer, UINT64_MAX);
	reset_placeholders(queue);
}

static void pin_samples(struct pending_stacks *queue, GPtrArray *pinned)
{
	struct pending_sample *held;
	GHashTableIter iterator;

	for (guint i = 0; i < queue->waiting->len; i++)
		g_ptr_array_add(pinned,
				&g_array_index(queue->waiting, struct pending_sample, i).sample);
	g_hash_table_iter_init(&iterator, queue->held);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&held))
		g_ptr_array_add(pinned, &held->sample);
}

static void renumber_placeholders(struct pending_stacks *queue, const uint32_t *locations)
{
	g_autoptr(GHashTable) old = queue->placeholders;
	GHashTableIter iterator;
	void *location;
	void *placeholder;

	queue->placeholders = g_hash_table_new_full(NULL, NULL, NULL, free_placeholder);
	g_hash_table_iter_init(&iterator, old);
	while (g_hash_table_iter_next(&iterator, &location, &placeholder)) {
		uint32_t number = locations[GPOINTER_TO_UINT(location)];

		if (!number)
			continue;
		g_hash_table_iter_steal(&iterator);
		g_hash_table_insert(queue->placeholders, GUINT_TO_POINTER(number - 1), placeholder);
	}
}

void pending_stacks_shrink(const GPtrArray *queues, struct symbolizer *symbolizer)
{
	g_autoptr(GPtrArray) pinned = g_ptr_array_new();

	for (guint i = 0; i < queues->len; i++)
		pin_samples(queues->pdata[i], pinned);

	const uint32_t *locations = symbolizer_shrink(symbolizer, pinned);

	for (guint i = 0; i < queues->len; i++)
		renumber_placeholders(queues->pdata[i], locations);
}
