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
	uint64_t samples = profile_sample_count(profile);

	heap_join_cohort(profile->heap, cohort);
	if (heap_cohort_count(profile->heap) > samples + MAX_REPEATED_COHORTS)
		heap_coarsen(profile->heap, samples + MAX_REPEATED_COHORTS / 2);
}

static void copy_followed(struct heap_process *into, const struct heap_process *from,
			  const uint32_t *numbers)
{
	if (!from->followed)
		return;
	into->followed = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	FOR_EACH_VALUE (struct followed_object, object, from->followed) {
		if (!numbers[object->cohort.sample])
			continue;

		struct followed_object *copy = g_memdup2(object, sizeof(*object));

		copy->cohort.sample = numbers[object->cohort.sample] - 1;
		g_hash_table_insert(into->followed, &copy->id, copy);
	}
}

static bool has_retainers_without_site(const struct heap *heap)
{
	for (uint32_t i = 0; i < intern_table_count(&heap->retainers); i++) {
		if (heap_retainer(heap, i)->sample == ANY_SAMPLE)
			return true;
	}
	return false;
}

void heap_copy(struct profile *into, const struct profile *from, const uint32_t *numbers)
{
	if (!from->heap)
		return;
	if (!into->heap)
		into->heap = heap_new();

	uint32_t first_process = into->heap->processes->len;
	bool drops_survivors = false;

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

		drops_survivors |= !numbers[cohort.sample] && cohort_fate(&cohort) == FATE_ALIVE;
		if (!numbers[cohort.sample])
			continue;
		cohort.sample = numbers[cohort.sample] - 1;
		cohort.process += first_process;
		heap_join_cohort(into->heap, cohort);
	}
	retainers_copy(into, from, numbers);
	into->heap->has_wider_retainers |=
		from->heap->has_wider_retainers ||
		(drops_survivors && has_retainers_without_site(from->heap));
}
