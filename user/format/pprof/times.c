/* The samples' times in jitprof's own field. They are columns, which gzip packs far better. */
#include "user/format/pprof/parts.h"
#include "user/profile/sample_times.h"

#define COST_OF_TIME 64
#define NEXT_SAMPLE 0

struct times_reader {
	struct pprof_parts *parts;
	const struct sample_types *types;
	const Pprof__SampleTimes *saved;
	struct sample *timed; /* by the profile's samples: the parts that have times so far */
	uint64_t microseconds;
	uint64_t highest_place;
};

static bool has_whole_columns(const Pprof__SampleTimes *saved)
{
	const size_t optional[] = { saved->n_span, saved->n_count, saved->n_value,
				    saved->n_objects };

	for (size_t i = 0; i < G_N_ELEMENTS(optional); i++) {
		if (optional[i] && optional[i] != saved->n_sample)
			return false;
	}
	return saved->n_time == saved->n_sample;
}

/* The columns give what a pprof sample's values would be, so any of its types can be chosen. */
static bool read_weights(const struct times_reader *reader, size_t row, struct sample *sample)
{
	const Pprof__SampleTimes *saved = reader->saved;
	uint32_t count = saved->n_count ? saved->count[row] : 1;
	int64_t values[MAX_SAMPLE_TYPES] = { count,
					     saved->n_objects ? (int64_t)saved->objects[row] : 0 };

	values[reader->types->count - 1] =
		(int64_t)(saved->n_value ? saved->value[row] : count * reader->types->period);
	return sample_types_weigh(reader->types, values, reader->parts->profile, sample);
}

static bool add_part(struct sample *timed, const struct sample *part, const struct sample *total)
{
	timed->count = saturating_add(timed->count, part->count);
	timed->value = saturating_add(timed->value, part->value);
	timed->objects = saturating_add(timed->objects, part->objects);
	return timed->count <= total->count && timed->value <= total->value &&
	       timed->objects <= total->objects;
}

static bool read_row(struct times_reader *reader, size_t row)
{
	const Pprof__SampleTimes *saved = reader->saved;
	const GArray *numbers = reader->parts->samples;
	struct profile *profile = reader->parts->profile;
	uint64_t place =
		saved->sample[row] == NEXT_SAMPLE ? reader->highest_place + 1 : saved->sample[row];
	uint64_t span = saved->n_span ? saved->span[row] : 0;

	reader->highest_place = MAX(reader->highest_place, place);
	reader->microseconds += (uint64_t)saved->time[row];
	if (saturating_add(reader->microseconds, span) > MAX_MICROSECONDS)
		return false;
	if (place > numbers->len || !g_array_index(numbers, uint32_t, place - 1))
		return false;

	struct timed_sample timed = { .time = reader->microseconds * MICROSECOND,
				      .span = span * MICROSECOND,
				      .number = g_array_index(numbers, uint32_t, place - 1) - 1 };

	if (!read_weights(reader, row, &timed.sample) || (span && timed.sample.count < 2))
		return false;
	if (!add_part(&reader->timed[timed.number], &timed.sample,
		      profile_sample(profile, timed.number)))
		return false;
	sample_times_add(profile, timed);
	return true;
}

void pprof_read_times(struct pprof_parts *parts, const struct sample_types *types,
		      const Pprof__SampleTimes *saved)
{
	struct profile *profile = parts->profile;

	parts->is_corrupt |= !has_whole_columns(saved) || !saved->n_sample;
	/* A file has one set of times, or their parts could add up past the totals. */
	parts->is_corrupt |= parts->has_times;
	parts->has_times = true;
	if (!pprof_spend(parts, saved->n_sample * COST_OF_TIME))
		return;

	g_autofree struct sample *timed = g_new0(struct sample, profile_sample_count(profile) + 1);
	struct times_reader reader = {
		.parts = parts, .types = types, .saved = saved, .timed = timed
	};

	profile->time_step = saved->step;
	for (size_t i = 0; i < saved->n_sample && !parts->is_corrupt; i++)
		parts->is_corrupt = !read_row(&reader, i);
}

/* Leaves out each column that has nothing but its default. */
static void make_columns(const struct profile *profile, Pprof__SampleTimes *saved)
{
	uint32_t count = sample_times_count(profile);

	for (uint32_t i = 0; i < count; i++) {
		struct timed_sample timed = sample_times_at(profile, i);

		if (timed.span)
			saved->n_span = count;
		if (timed.sample.count != 1)
			saved->n_count = count;
		if (timed.sample.value != timed.sample.count * profile->period)
			saved->n_value = count;
		if (timed.sample.objects)
			saved->n_objects = count;
	}
	saved->n_sample = saved->n_time = count;
	saved->sample = g_new(uint32_t, count);
	saved->time = g_new(int64_t, count);
	saved->span = g_new(uint64_t, saved->n_span);
	saved->count = g_new(uint32_t, saved->n_count);
	saved->value = g_new(uint64_t, saved->n_value);
	saved->objects = g_new(uint64_t, saved->n_objects);
}

Pprof__SampleTimes *pprof_build_times(const struct profile *profile)
{
	if (!sample_times_count(profile))
		return NULL;

	Pprof__SampleTimes *saved = g_new(Pprof__SampleTimes, 1);
	uint64_t microseconds = 0;
	uint32_t highest_place = 0;

	pprof__sample_times__init(saved);
	saved->step = profile->time_step;
	make_columns(profile, saved);
	for (uint32_t i = 0; i < saved->n_sample; i++) {
		struct timed_sample timed = sample_times_at(profile, i);

		saved->sample[i] = timed.number == highest_place ? NEXT_SAMPLE : timed.number + 1;
		highest_place = MAX(highest_place, timed.number + 1);
		saved->time[i] = (int64_t)(timed.time / MICROSECOND - microseconds);
		microseconds = timed.time / MICROSECOND;
		if (saved->n_span)
			saved->span[i] = timed.span / MICROSECOND;
		if (saved->n_count)
			saved->count[i] = (uint32_t)timed.sample.count;
		if (saved->n_value)
			saved->value[i] = timed.sample.value;
		if (saved->n_objects)
			saved->objects[i] = timed.sample.objects;
	}
	return saved;
}
