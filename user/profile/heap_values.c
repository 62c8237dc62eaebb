#include "user/profile/heap_values.h"

#include "user/profile/excerpt.h"
#include "user/profile/sample_times.h"

bool is_live_value(const char *type)
{
	return !strcmp(type, LIVE_BYTES) || !strcmp(type, LIVE_OBJECTS);
}

static bool counts_objects(const char *type)
{
	return !strcmp(type, ALLOCATED_OBJECTS) || !strcmp(type, LIVE_OBJECTS);
}

bool is_heap_value(const char *type)
{
	return is_live_value(type) || counts_objects(type) || !strcmp(type, ALLOCATED_BYTES);
}

/* Each of the cohort's objects is taken to be born in the middle of an equal part of the interval.
 */
static struct timed_sample births_of(const struct profile *profile, const struct cohort *cohort)
{
	uint64_t length = (cohort->born_by - cohort->born_from) / MICROSECOND;
	uint64_t part = length / MAX(cohort->count, 1);
	struct timed_sample timed = { .time = cohort->born_from + part / 2 * MICROSECOND,
				      .span = (length - part) * MICROSECOND,
				      .sample = *profile_sample(profile, cohort->sample) };

	timed.sample.count = cohort->count;
	timed.sample.value = cohort->bytes;
	timed.sample.objects = cohort->objects;
	return timed;
}

static void set_columns(struct profile *profile, const char *type)
{
	bool is_count = counts_objects(type);

	profile->value_type = profile_string(profile, type);
	profile->value_unit = profile_string(profile, is_count ? "count" : "bytes");
	if (strcmp(type, ALLOCATED_BYTES) != 0)
		profile->objects_type = profile->empty_string;
	if (is_count) {
		profile->period_type = profile->value_type;
		profile->period = 0;
	}
}

struct profile *heap_values(const struct profile *profile, const char *type)
{
	struct excerpt excerpt = excerpt_new(profile);
	struct profile *values = excerpt.profile;
	bool is_live_only = is_live_value(type);
	bool is_count = counts_objects(type);

	set_columns(values, type);
	for (uint32_t i = 0; i < heap_cohort_count(profile->heap); i++) {
		const struct cohort *cohort = heap_cohort(profile->heap, i);
		struct timed_sample timed = births_of(profile, cohort);
		struct sample *sample = &timed.sample;

		if (is_live_only && cohort_fate(cohort) != FATE_ALIVE)
			continue;
		sample->stack = excerpt_stack(&excerpt, sample->stack);
		sample->thread = excerpt_thread(&excerpt, sample->thread);
		sample->value = is_count ? sample->objects : sample->value;
		sample->objects = *values->objects_type ? sample->objects : 0;
		if (sample->count <= UINT32_MAX)
			profile_add_timed_sample(values, timed);
		else
			profile_add_sample(values, *sample);
		values->time_step = MAX(values->time_step, cohort->born_by - cohort->born_from);
	}
	/* A diff matches a function by its neighbours in the source, whether or not they live. */
	for (uint32_t i = 0; i < intern_table_count(&profile->functions); i++)
		profile_add_function(values, *profile_function(profile, i));
	excerpt.profile = NULL;
	excerpt_clear(&excerpt);
	return values;
}

struct sample *heap_live_samples(const struct profile *profile)
{
	struct sample *live = g_new0(struct sample, profile_sample_count(profile) + 1);

	for (uint32_t i = 0; i < heap_cohort_count(profile->heap); i++) {
		const struct cohort *cohort = heap_cohort(profile->heap, i);

		if (cohort_fate(cohort) != FATE_ALIVE)
			continue;
		live[cohort->sample].count += cohort->count;
		live[cohort->sample].value += cohort->bytes;
		live[cohort->sample].objects += cohort->objects;
	}
	return live;
}

/* After the first full collection that follows the span, nothing is born, so nothing could grow. */
static void keep_collections(struct heap_process *process, uint64_t since, uint64_t until)
{
	uint32_t end = collections_before(process, until);

	while (end < process->collections->len &&
	       heap_collection(process, end++)->kind != COLLECTION_FULL)
		;
	g_array_set_size(process->collections, end);
	g_array_remove_range(process->collections, 0, collections_before(process, since));
}

/* Takes the parts by the sample's thread and stack, which are all that tell it from the others. */
static bool take_kept_part(struct profile *profile G_GNUC_UNUSED, struct sample *sample,
			   void *context)
{
	struct intern_table *parts = context;
	struct sample key = { .stack = sample->stack, .thread = sample->thread };

	*sample = *(const struct sample *)intern_table_at(parts, samples_add(parts, key));
	return sample->count;
}

void heap_keep_births(struct profile *profile, uint64_t since, uint64_t until)
{
	struct heap *heap = profile->heap;
	struct intern_table cohorts = heap->cohorts;
	uint64_t start = MAX(profile->started_at, since);
	uint64_t end = MIN(profile_end(profile), until);
	struct intern_table parts;

	intern_table_init(&parts, sizeof(struct sample), offsetof(struct sample, count));
	intern_table_init(&heap->cohorts, cohorts.element_size, cohorts.key_size);
	for (uint32_t i = 0; i < intern_table_count(&cohorts); i++) {
		struct cohort cohort = *(const struct cohort *)intern_table_at(&cohorts, i);
		struct timed_sample births = births_of(profile, &cohort);
		struct sample part = timed_sample_between(&births, since, until).sample;

		heap->has_wider_retainers |=
			part.count < cohort.count && cohort_fate(&cohort) == FATE_ALIVE;
		if (!part.count)
			continue;
		cohort.count = part.count;
		cohort.bytes = part.value;
		cohort.objects = part.objects;
		heap_join_cohort(heap, cohort);
		samples_add(&parts, part);
	}
	for (uint32_t i = 0; i < heap->processes->len; i++)
		keep_collections(heap_process(heap, i), since, until);
	profile_edit_samples(profile, take_kept_part, &parts);
	profile->started_at = start;
	profile->duration = MIN(end - MIN(start, end), profile->duration);
	intern_table_clear(&cohorts);
	intern_table_clear(&parts);
}
