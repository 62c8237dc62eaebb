#include "user/profile/merge.h"

#include "user/profile/code_versions.h"
#include "user/profile/sample_times.h"
#include "user/profile/tier_buckets.h"

struct merger {
	struct profile *into;
	const struct profile *from;
	/* The numbers in `into`, by those in `from`. */
	uint32_t *modules;
	uint32_t *functions;
	uint32_t *locations;
};

static bool sum_fits(uint64_t first, uint64_t second)
{
	return saturating_add(first, second) <= INT64_MAX;
}

static bool sums_fit(const struct profile *first, const struct profile *second)
{
	uint64_t count = saturating_add(first->sums.count, second->sums.count);
	uint64_t period = MAX(first->period, second->period);
	/* A heap profile's period is in bytes, and does not say what a counted object weighs. */
	bool counts_periods = period && strcmp(first->value_unit, "bytes") != 0;

	if (count > (counts_periods ? INT64_MAX / period : INT64_MAX))
		return false;
	return sum_fits(first->sums.value, second->sums.value) &&
	       sum_fits(first->sums.objects, second->sums.objects) &&
	       sum_fits(first->sums.timeline, second->sums.timeline) &&
	       sum_fits(first->duration, second->duration) &&
	       sum_fits(first->quality.taken, second->quality.taken) &&
	       sum_fits(first->quality.lost, second->quality.lost) &&
	       sum_fits(first->quality.degraded, second->quality.degraded) &&
	       sum_fits(first->quality.ambiguous, second->quality.ambiguous) &&
	       sum_fits(first->quality.skipped_entries, second->quality.skipped_entries);
}

bool profile_check_sums(const struct profile *profile, GError **error)
{
	static const struct profile nothing;

	return sums_fit(profile, &nothing) ||
	       fail(error, "its counts or times add up past the limit of 2^63 - 1");
}

static void merge_modules_and_functions(struct merger *merger)
{
	const struct profile *from = merger->from;

	for (uint32_t i = 0; i < intern_table_count(&from->modules); i++)
		merger->modules[i] = profile_add_module(merger->into, *profile_module(from, i));
	for (uint32_t i = 0; i < intern_table_count(&from->functions); i++)
		merger->functions[i] =
			profile_add_function(merger->into, *profile_function(from, i));
}

/* Gives the number of the first location like this one, which becomes `number` if it is new. */
static uint32_t index_location(struct profile *profile, const struct location *location,
			       const struct source_line *lines, uint32_t number)
{
	struct indexed_location key = { .address = location->address,
					.hash = hash_pair(0, location->module),
					.number = number };
	struct intern_table *index = &profile->location_index;

	for (uint32_t i = 0; i < location->line_count; i++)
		key.hash = hash_pair(key.hash + lines[i].column,
				     (uint64_t)lines[i].function << 32 | lines[i].line);
	return ((struct indexed_location *)intern_table_at(index, intern_table_add(index, &key)))
		->number;
}

/* Equal locations within one profile stay apart, since they may be in different versions. */
static void merge_locations(struct merger *merger)
{
	struct profile *into = merger->into;
	g_autoptr(GArray) room = g_array_new(FALSE, FALSE, sizeof(struct source_line));
	uint32_t earlier = into->locations->len;

	for (uint32_t i = into->indexed_locations; i < earlier; i++)
		index_location(into, profile_location(into, i),
			       profile_lines(into, profile_location(into, i)), i);
	for (uint32_t i = 0; i < merger->from->locations->len; i++) {
		struct location location = *profile_location(merger->from, i);

		g_array_set_size(room, 0);
		g_array_append_vals(room, profile_lines(merger->from, &location),
				    location.line_count);

		struct source_line *lines = (struct source_line *)room->data;

		location.module = merger->modules[location.module];
		for (uint32_t j = 0; j < location.line_count; j++)
			lines[j].function = merger->functions[lines[j].function];
		merger->locations[i] = index_location(into, &location, lines, into->locations->len);
		if (merger->locations[i] < earlier)
			continue;
		merger->locations[i] =
			profile_add_location(into, location.module, location.address);
		profile_set_lines(into, merger->locations[i], lines, location.line_count);
	}
	into->indexed_locations = into->locations->len;
}

static void copy_code(const struct merger *merger, struct code_version *into,
		      const struct code_version *from)
{
	if (into->bytes || !from->bytes)
		return;
	into->bytes = g_bytes_ref(from->bytes);
	into->processor = from->processor;
	into->targets = from->targets ? g_array_copy(from->targets) : NULL;
	for (guint i = 0; into->targets && i < into->targets->len; i++) {
		struct code_target *target = &g_array_index(into->targets, struct code_target, i);

		target->location = merger->locations[target->location];
	}
}

static void merge_versions(const struct merger *merger)
{
	const struct profile *from = merger->from;
	g_autofree uint32_t *numbers = g_new(uint32_t, intern_table_count(&from->versions) + 1);

	for (uint32_t i = 1; i <= intern_table_count(&from->versions); i++) {
		const struct code_version *version = profile_version(from, i);
		struct code_version key = { .start = version->start,
					    .size = version->size,
					    .module = merger->modules[version->module],
					    .function = merger->functions[version->function] };

		numbers[i] = intern_table_add(&merger->into->versions, &key) + 1;
		copy_code(merger, profile_version(merger->into, numbers[i]), version);
	}
	for (uint32_t i = 0; i < from->locations->len; i++) {
		uint32_t version = profile_location(from, i)->version;

		if (version)
			g_array_index(merger->into->locations, struct location,
				      merger->locations[i])
				.version = numbers[version];
	}
}

/* A caller's node always comes before its callees'. */
static void merge_samples(const struct merger *merger)
{
	const struct profile *from = merger->from;
	g_autofree uint32_t *stacks = g_new(uint32_t, intern_table_count(&from->stacks));
	g_autofree uint32_t *threads = g_new(uint32_t, intern_table_count(&from->threads) + 1);
	g_autofree uint32_t *samples = g_new(uint32_t, profile_sample_count(from) + 1);

	stacks[EMPTY_STACK] = EMPTY_STACK;
	for (uint32_t i = EMPTY_STACK + 1; i < intern_table_count(&from->stacks); i++) {
		const struct stack_node *node = profile_stack(from, i);

		stacks[i] = profile_add_call(merger->into, stacks[node->caller],
					     merger->locations[node->location]);
	}
	for (uint32_t i = 0; i < intern_table_count(&from->threads); i++)
		threads[i] = profile_add_thread(merger->into, *profile_thread(from, i));
	for (uint32_t i = 0; i < profile_sample_count(from); i++) {
		struct sample sample = *profile_sample(from, i);

		sample.stack = stacks[sample.stack];
		sample.thread = threads[sample.thread];
		samples[i] = profile_add_sample(merger->into, sample) + 1;
	}
	sample_times_copy(merger->into, from, samples);
}

/* Gives the time that no earlier range had. Files mostly come in order, so it looks from the end.
 */
static uint64_t add_range(GArray *ranges, const struct profile *profile)
{
	const struct time_range *all = (const struct time_range *)ranges->data;
	struct time_range joined = { .start = profile->started_at,
				     .end = saturating_add(profile->started_at,
							   profile->duration) };
	uint64_t covered = 0;
	guint end = ranges->len;
	guint first;

	if (!profile->started_at)
		return profile->duration;
	while (end && all[end - 1].start > joined.end)
		end--;
	for (first = end; first && all[first - 1].end >= joined.start; first--) {
		joined.start = MIN(joined.start, all[first - 1].start);
		joined.end = MAX(joined.end, all[first - 1].end);
		covered += all[first - 1].end - all[first - 1].start;
	}
	g_array_remove_range(ranges, first, end - first);
	g_array_insert_val(ranges, first, joined);
	return joined.end - joined.start - covered;
}

/* Time that several files cover counts once. */
static void merge_durations(struct profile *into, const struct profile *from)
{
	if (!into->merged_ranges) {
		into->merged_ranges = g_array_new(FALSE, FALSE, sizeof(struct time_range));
		add_range(into->merged_ranges, into);
	}
	into->duration += add_range(into->merged_ranges, from);
}

static void merge_times_and_counters(struct profile *into, const struct profile *from)
{
	merge_durations(into, from);
	for (uint32_t i = 0; i < intern_table_count(&from->timeline); i++)
		profile_add_to_timeline(
			into, *(const struct timeline_entry *)intern_table_at(&from->timeline, i));
	/* The samples that have times are not in the timeline, so it would mislead. */
	if (into->sums.timed)
		profile_drop_timeline(into);
	if (from->started_at && (!into->started_at || from->started_at < into->started_at))
		into->started_at = from->started_at;
	into->processors |= from->processors;
	into->period = MAX(into->period, from->period);
	into->file_size += from->file_size;
	quality_add(&into->quality, &from->quality);
}

bool profile_merge(struct profile *into, const struct profile *from, GError **error)
{
	if (strcmp(from->value_type, into->value_type) != 0 ||
	    strcmp(from->value_unit, into->value_unit) != 0)
		return fail(error, "it measures %s in %s, but the files before it measure %s in %s",
			    from->value_type, from->value_unit, into->value_type, into->value_unit);
	if (!sums_fit(into, from))
		return fail(
			error,
			"its counts or times and those of the files before it add up past the limit of 2^63 - 1");

	g_autofree uint32_t *modules = g_new0(uint32_t, intern_table_count(&from->modules) + 1);
	g_autofree uint32_t *functions = g_new0(uint32_t, intern_table_count(&from->functions) + 1);
	g_autofree uint32_t *locations = g_new0(uint32_t, from->locations->len + 1);
	struct merger merger = { .into = into,
				 .from = from,
				 .modules = modules,
				 .functions = functions,
				 .locations = locations };

	merge_modules_and_functions(&merger);
	merge_locations(&merger);
	merge_versions(&merger);
	merge_samples(&merger);
	merge_times_and_counters(into, from);
	return true;
}
