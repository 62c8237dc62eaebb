#include "user/profile/heap_profile.h"

#include "user/profile/retainers.h"

struct profile *heap_profile_new(uint64_t interval)
{
	struct profile *profile = profile_new(ALLOCATED_BYTES, "bytes");

	profile->period = interval;
	profile->heap = heap_new();
	return profile;
}

void heap_add_cohort(struct profile *profile, struct cohort cohort)
{
	heap_join_cohort(profile->heap, cohort, profile_sample_count(profile));
}

/* Objects are only followed while recording, when a copy that drops no sample replaces the whole.
 */
static void copy_followed(struct heap_process *into, const struct heap_process *from,
			  const uint32_t *numbers)
{
	if (!from->followed)
		return;
	into->followed = g_hash_table_ref(from->followed);
	FOR_EACH_VALUE (struct followed_object, object, into->followed)
		object->cohort.sample = numbers[object->cohort.sample] - 1;
}

void heap_copy(struct profile *into, const struct profile *from, const uint32_t *numbers)
{
	if (!from->heap)
		return;
	if (!into->heap)
		into->heap = heap_new();

	uint32_t first_process = into->heap->processes->len;

	into->heap->time_step = MAX(into->heap->time_step, from->heap->time_step);
	for (uint32_t i = 0; i < from->heap->processes->len; i++) {
		const struct heap_process *process = heap_process(from->heap, i);
		struct heap_process *copy =
			heap_process(into->heap, heap_add_process(into->heap, process->pid));

		g_array_append_vals(copy->collections, process->collections->data,
				    process->collections->len);
		copy->pause = process->pause;
		copy->has_retainers = process->has_retainers;
		copy_followed(copy, process, numbers);
	}
	for (uint32_t i = 0; i < heap_cohort_count(from->heap); i++) {
		struct cohort cohort = *heap_cohort(from->heap, i);

		if (!numbers[cohort.sample])
			continue;
		cohort.sample = numbers[cohort.sample] - 1;
		cohort.process += first_process;
		heap_add_cohort(into, cohort);
	}
	retainers_copy(into, from, numbers);
}
