#include "user/profile/sample_times.h"

#include "user/profile/heap_profile.h"
#include "user/profile/tier_buckets.h"

/* Coarse times fall in steps of 2^N nanoseconds. The first is about a millisecond. */
#define FIRST_STEP_BITS 20
#define LAST_STEP_BITS 63
/* Each look at the waiting threads is at a random moment in its period. */
#define PERIODS_OF_JITTER 2

static struct stored_time *stored_at(const struct profile *profile, uint32_t index)
{
	return &g_array_index(profile->times, struct stored_time, index);
}

struct timed_sample sample_times_at(const struct profile *profile, uint32_t index)
{
	const struct stored_time *stored = stored_at(profile, index);
	const struct sample *total = profile_sample(profile, stored->number);

	return (struct timed_sample){ .time = stored->time,
				      .span = stored->span,
				      .number = stored->number,
				      .sample = { .stack = total->stack,
						  .thread = total->thread,
						  .count = stored->count,
						  .value = stored->value,
						  .objects = stored->objects } };
}

GArray *sample_times_in_order(const struct profile *profile)
{
	uint32_t count = sample_times_count(profile);
	GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(struct timed_sample), count);

	for (uint32_t i = 0; i < count; i++) {
		struct timed_sample timed = sample_times_at(profile, i);

		g_array_append_val(all, timed);
	}
	g_array_sort(all, compare_leading_u64);
	return all;
}

static uint64_t scaled(uint64_t number, uint64_t numerator, uint64_t denominator)
{
	return (uint64_t)((unsigned __int128)number * numerator / denominator);
}

static uint64_t count_before(const struct timed_sample *timed, uint64_t time)
{
	if (time <= timed->time)
		return 0;
	if (time - timed->time > timed->span)
		return timed->sample.count;

	unsigned __int128 gaps =
		(unsigned __int128)(time - timed->time) * (timed->sample.count - 1);

	return (uint64_t)((gaps + timed->span - 1) / timed->span);
}

static uint64_t whole_microseconds(uint64_t time)
{
	return time - time % MICROSECOND;
}

static uint64_t time_of(const struct timed_sample *timed, uint64_t index)
{
	return timed->time +
	       whole_microseconds(scaled(timed->span, index, timed->sample.count - 1));
}

struct timed_sample timed_sample_between(const struct timed_sample *timed, uint64_t since,
					 uint64_t until)
{
	const struct sample *whole = &timed->sample;
	struct timed_sample part = *timed;
	uint64_t first = count_before(timed, since);
	uint64_t end = MAX(count_before(timed, until), first);

	if (end - first == whole->count)
		return part;
	part.sample.count = end - first;
	part.sample.value =
		scaled(whole->value, end, whole->count) - scaled(whole->value, first, whole->count);
	part.sample.objects = scaled(whole->objects, end, whole->count) -
			      scaled(whole->objects, first, whole->count);
	if (part.sample.count) {
		part.time = time_of(timed, first);
		part.span = time_of(timed, end - 1) - part.time;
	}
	return part;
}

/* The index + 1 of the sample's latest time, or 0. */
static uint32_t *latest_of(struct profile *profile, uint32_t number)
{
	if (number >= profile->latest_times->len)
		g_array_set_size(profile->latest_times, 2 * number + 1);
	return &g_array_index(profile->latest_times, uint32_t, number);
}

static uint64_t end_of(const struct stored_time *stored)
{
	return stored->time + stored->span;
}

uint64_t profile_end(const struct profile *profile)
{
	uint64_t end = saturating_add(profile->started_at, profile->duration);

	for (uint32_t i = 0; i < sample_times_count(profile); i++)
		end = MAX(end, end_of(stored_at(profile, i)));
	for (uint32_t i = 0; i < intern_table_count(&profile->timeline); i++) {
		const struct timeline_entry *entry = intern_table_at(&profile->timeline, i);

		end = MAX(end, entry->step * TIMELINE_STEP);
	}
	return end;
}

static bool join(struct stored_time *into, const struct stored_time *from)
{
	uint64_t end = MAX(end_of(into), end_of(from));

	if (from->count > UINT32_MAX - into->count)
		return false;
	into->time = MIN(into->time, from->time);
	into->span = end - into->time;
	into->count += from->count;
	into->value += from->value;
	into->objects += from->objects;
	return true;
}

static void join_within_steps(struct profile *profile, unsigned int bits)
{
	uint32_t kept = 0;

	g_array_set_size(profile->latest_times, 0);
	for (uint32_t i = 0; i < sample_times_count(profile); i++) {
		const struct stored_time *next = stored_at(profile, i);
		uint32_t *latest = latest_of(profile, next->number);
		struct stored_time *last = *latest ? stored_at(profile, *latest - 1) : NULL;

		if (last &&
		    MIN(last->time, next->time) >> bits ==
			    MAX(end_of(last), end_of(next)) >> bits &&
		    join(last, next))
			continue;
		*stored_at(profile, kept) = *next;
		*latest = ++kept;
	}
	g_array_set_size(profile->times, kept);
}

static bool has_more_repeats(const struct profile *profile, uint32_t count)
{
	return sample_times_count(profile) > (uint64_t)profile_sample_count(profile) + count;
}

void sample_times_coarsen(struct profile *profile, uint32_t max_repeats)
{
	unsigned int bits = MAX(g_bit_storage(profile->time_step) - 1, FIRST_STEP_BITS);

	for (; bits <= LAST_STEP_BITS && has_more_repeats(profile, max_repeats); bits++) {
		join_within_steps(profile, bits);
		profile->time_step = UINT64_C(1) << bits;
	}
}

static struct stored_time stored_from(const struct timed_sample *timed)
{
	return (struct stored_time){ .time = whole_microseconds(timed->time),
				     .span = whole_microseconds(timed->span),
				     .value = timed->sample.value,
				     .objects = timed->sample.objects,
				     .count = (uint32_t)timed->sample.count,
				     .number = timed->number };
}

static void append(struct profile *profile, const struct stored_time *stored)
{
	g_array_append_vals(profile->times, stored, 1);
	*latest_of(profile, stored->number) = sample_times_count(profile);
	profile->sums.timed = saturating_add(profile->sums.timed, stored->count);
	/* Counts that are too large to be joined must not make each call start over. */
	if (sample_times_count(profile) % (MAX_REPEATED_TIMES / 8) == 0 &&
	    has_more_repeats(profile, MAX_REPEATED_TIMES - MAX_REPEATED_TIMES / 8))
		sample_times_coarsen(profile, MAX_REPEATED_TIMES / 2);
}

void sample_times_add(struct profile *profile, struct timed_sample timed)
{
	struct stored_time stored = stored_from(&timed);

	if (stored.count)
		append(profile, &stored);
}

void profile_add_timed_sample(struct profile *profile, struct timed_sample timed)
{
	timed.number = profile_add_sample(profile, timed.sample);
	sample_times_add(profile, timed);
}

/* A gap means that looks at the thread were lost, and a span would fill it with samples. */
static bool follows(const struct stored_time *next, const struct stored_time *last, uint64_t period)
{
	return next->time >= end_of(last) &&
	       next->time - end_of(last) <= ((uint64_t)next->count + PERIODS_OF_JITTER) * period;
}

void profile_repeat_sample(struct profile *profile, struct timed_sample timed)
{
	timed.number = profile_add_sample(profile, timed.sample);

	struct stored_time next = stored_from(&timed);
	uint32_t latest = *latest_of(profile, timed.number);
	struct stored_time *last = latest ? stored_at(profile, latest - 1) : NULL;

	if (last && follows(&next, last, profile->period) && join(last, &next))
		profile->sums.timed += next.count;
	else
		sample_times_add(profile, timed);
}

void sample_times_copy(struct profile *into, const struct profile *from, const uint32_t *numbers)
{
	into->time_step = MAX(into->time_step, from->time_step);
	for (uint32_t i = 0; i < sample_times_count(from); i++) {
		struct stored_time stored = *stored_at(from, i);

		if (!numbers[stored.number])
			continue;
		stored.number = numbers[stored.number] - 1;
		append(into, &stored);
	}
	heap_copy(into, from, numbers);
}

/* Leaves the profile with no samples. The result has them, and is good for nothing else. */
static struct profile take_samples(struct profile *profile)
{
	struct profile old = *profile;

	profile->sums = (struct sums){ .timeline = old.sums.timeline };
	intern_table_init(&profile->samples, old.samples.element_size, old.samples.key_size);
	profile->times = g_array_new(FALSE, FALSE, sizeof(struct stored_time));
	g_array_set_size(profile->latest_times, 0);
	profile->heap = NULL;
	return old;
}

void profile_note_dropped(struct profile *profile, uint64_t dropped)
{
	if (!dropped)
		return;
	profile->quality.taken -= MIN(dropped, profile->quality.taken);
	/* The timeline counts all samples together, so it cannot be filtered. */
	profile_drop_timeline(profile);
}

static void drop_samples(struct profile *profile, struct profile *old)
{
	intern_table_clear(&old->samples);
	g_array_unref(old->times);
	heap_free(old->heap);
	profile_note_dropped(profile, old->sums.count - profile->sums.count);
}

void profile_edit_samples(struct profile *profile, sample_editor *edit, void *context)
{
	struct profile old = take_samples(profile);
	g_autofree uint32_t *numbers = g_new0(uint32_t, profile_sample_count(&old) + 1);

	for (uint32_t i = 0; i < profile_sample_count(&old); i++) {
		struct sample sample = *profile_sample(&old, i);

		if (edit(profile, &sample, context))
			numbers[i] = profile_add_sample(profile, sample) + 1;
	}
	sample_times_copy(profile, &old, numbers);
	drop_samples(profile, &old);
}

void profile_keep_span(struct profile *profile, uint64_t since, uint64_t until)
{
	uint64_t start = MAX(profile->started_at, since);
	uint64_t end = MIN(profile_end(profile), until);
	struct profile old = take_samples(profile);

	for (uint32_t i = 0; i < sample_times_count(&old); i++) {
		struct timed_sample whole = sample_times_at(&old, i);
		struct timed_sample part = timed_sample_between(&whole, since, until);

		if (part.sample.count)
			profile_add_timed_sample(profile, part);
	}
	drop_samples(profile, &old);
	profile->started_at = start;
	profile->duration = MIN(end - MIN(start, end), profile->duration);
}
