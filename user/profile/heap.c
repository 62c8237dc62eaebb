#include "user/profile/heap.h"

#include "resolve/base/clocks.h"

#define FIRST_TIME_STEP MILLISECOND
#define LAST_TIME_STEP (UINT64_C(1) << 61)

static void clear_process(void *element)
{
	struct heap_process *process = element;

	g_array_unref(process->collections);
	g_clear_pointer(&process->followed, g_hash_table_unref);
}

static void init_cohorts(struct heap *heap)
{
	intern_table_init(&heap->cohorts, sizeof(struct cohort), offsetof(struct cohort, count));
}

struct heap *heap_new(void)
{
	struct heap *heap = g_new0(struct heap, 1);

	heap->processes = g_array_new(FALSE, FALSE, sizeof(struct heap_process));
	g_array_set_clear_func(heap->processes, clear_process);
	init_cohorts(heap);
	intern_table_init(&heap->references, sizeof(struct reference), sizeof(struct reference));
	intern_table_init(&heap->retainers, sizeof(struct retainer),
			  offsetof(struct retainer, objects));
	return heap;
}

void heap_free(struct heap *heap)
{
	if (!heap)
		return;
	g_array_unref(heap->processes);
	intern_table_clear(&heap->cohorts);
	intern_table_clear(&heap->references);
	intern_table_clear(&heap->retainers);
	g_free(heap);
}

uint32_t heap_add_process(struct heap *heap, uint32_t pid)
{
	struct heap_process process = {
		.pid = pid,
		.collections = g_array_new(FALSE, FALSE, sizeof(struct collection)),
	};

	g_array_append_val(heap->processes, process);
	return heap->processes->len - 1;
}

uint32_t collections_before(const struct heap_process *process, uint64_t time)
{
	uint32_t low = 0;
	uint32_t high = process->collections->len;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (heap_collection(process, middle)->start < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t rounded_down(uint64_t time, uint64_t step)
{
	return time - time % step;
}

static uint64_t rounded_up(uint64_t time, uint64_t step)
{
	return rounded_down(MIN(time, UINT64_MAX - step) + step - 1, step);
}

void heap_add_collection(struct heap *heap, uint32_t process, struct collection collection)
{
	const struct heap_process *owner = heap_process(heap, process);

	collection.start = rounded_down(collection.start, MICROSECOND);
	collection.end = MAX(rounded_down(collection.end, MICROSECOND), collection.start);
	g_array_insert_val(owner->collections, collections_before(owner, collection.start + 1),
			   collection);
}

/* An interval only widens, and a birth stays between the same two collections. */
static void widen(const struct heap *heap, struct cohort *cohort)
{
	const struct heap_process *process = heap_process(heap, cohort->process);
	uint32_t next = collections_before(process, cohort->born_by);
	uint64_t earliest = next ? heap_collection(process, next - 1)->start : 0;
	uint64_t latest = next < process->collections->len ? heap_collection(process, next)->start
							   : UINT64_MAX;
	uint64_t step = heap->time_step;

	/* A long recording's garbage is only joined if it may cross collections too. */
	if (cohort->dead_by && !cohort->alive_at) {
		earliest = 0;
		latest = UINT64_MAX;
		cohort->dead_by = rounded_up(cohort->dead_by, step);
	}
	cohort->born_from =
		MIN(MAX(rounded_down(cohort->born_from, step), earliest), cohort->born_from);
	cohort->born_by = MIN(rounded_up(cohort->born_by, step), latest);
}

static void join(struct heap *heap, struct cohort cohort)
{
	struct cohort key = cohort;

	if (heap->time_step)
		widen(heap, &key);
	key.count = key.bytes = key.objects = 0;

	struct cohort *total =
		intern_table_at(&heap->cohorts, intern_table_add(&heap->cohorts, &key));

	total->count += cohort.count;
	total->bytes += cohort.bytes;
	total->objects += cohort.objects;
}

static void coarsen(struct heap *heap, uint64_t max_count)
{
	while (heap_cohort_count(heap) > max_count && heap->time_step < LAST_TIME_STEP) {
		struct intern_table old = heap->cohorts;

		heap->time_step = MAX(4 * heap->time_step, FIRST_TIME_STEP);
		init_cohorts(heap);
		for (uint32_t i = 0; i < intern_table_count(&old); i++)
			join(heap, *(const struct cohort *)intern_table_at(&old, i));
		intern_table_clear(&old);
	}
}

void heap_join_cohort(struct heap *heap, struct cohort cohort, uint64_t samples)
{
	cohort.born_from = rounded_down(cohort.born_from, MICROSECOND);
	cohort.born_by = MAX(rounded_down(cohort.born_by, MICROSECOND), cohort.born_from);
	cohort.alive_at = rounded_down(cohort.alive_at, MICROSECOND);
	if (cohort.alive_at)
		cohort.alive_at = MAX(cohort.alive_at, cohort.born_by);
	if (cohort.dead_by)
		cohort.dead_by = MAX(rounded_down(cohort.dead_by, MICROSECOND),
				     MAX(cohort.alive_at, cohort.born_by));
	join(heap, cohort);
	if (heap_cohort_count(heap) > samples + MAX_REPEATED_COHORTS)
		coarsen(heap, samples + MAX_REPEATED_COHORTS / 2);
}
