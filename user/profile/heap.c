#include "user/profile/heap.h"

#include "resolve/base/clocks.h"

#define FIRST_TIME_STEP (10 * MILLISECOND)
#define LAST_TIME_STEP (UINT64_C(1) << 56)
#define KEPT_COLLECTIONS 16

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

void heap_join_cohort(struct heap *heap, struct cohort cohort)
{
	struct cohort key = { .sample = cohort.sample, .process = cohort.process };

	key.born_from = rounded_down(cohort.born_from, MICROSECOND);
	key.born_by = MAX(rounded_down(cohort.born_by, MICROSECOND), key.born_from);
	if (cohort.alive_at)
		key.alive_at = MAX(rounded_down(cohort.alive_at, MICROSECOND), key.born_by);
	if (cohort.dead_by)
		key.dead_by = MAX(rounded_down(cohort.dead_by, MICROSECOND),
				  MAX(key.alive_at, key.born_by));

	struct cohort *total =
		intern_table_at(&heap->cohorts, intern_table_add(&heap->cohorts, &key));

	total->count += cohort.count;
	total->bytes += cohort.bytes;
	total->objects += cohort.objects;
}

/* Keeps the last full one of each step, and the latest ones, whose deaths may be yet to come. */
static void thin_collections(struct heap_process *process, uint64_t step)
{
	struct collection *all = (struct collection *)process->collections->data;
	uint32_t old = process->collections->len - MIN(process->collections->len, KEPT_COLLECTIONS);
	uint32_t kept = 0;

	for (uint32_t i = 0; i < old; i++) {
		if (all[i].kind != COLLECTION_FULL)
			continue;
		if (kept && all[kept - 1].start / step == all[i].start / step)
			kept--;
		all[kept++] = all[i];
	}
	g_array_remove_range(process->collections, kept, old - kept);
}

/* An interval only widens, and a birth stays before the collections that it was before. */
static struct cohort widened(const struct heap *heap, struct cohort cohort)
{
	const struct heap_process *process = heap_process(heap, cohort.process);
	uint32_t next = collections_before(process, cohort.born_by);
	uint32_t seen = collections_before(process, cohort.alive_at + 1);
	uint64_t step = heap->time_step;

	cohort.born_from = rounded_down(cohort.born_from, step);
	if (next < process->collections->len)
		cohort.born_by = MIN(rounded_up(cohort.born_by, step),
				     heap_collection(process, next)->start);
	if (cohort.dead_by) {
		cohort.alive_at = seen > next ? heap_collection(process, seen - 1)->start : 0;
		cohort.dead_by = rounded_up(cohort.dead_by, step);
	}
	return cohort;
}

void heap_coarsen(struct heap *heap, uint64_t max_count)
{
	/* The cohorts that came since the last call are still exact, so the same step may do. */
	for (uint64_t step = MAX(heap->time_step, FIRST_TIME_STEP);
	     heap_cohort_count(heap) > max_count && step <= LAST_TIME_STEP; step *= 2) {
		struct intern_table old = heap->cohorts;

		heap->time_step = step;
		for (uint32_t i = 0; i < heap->processes->len; i++)
			thin_collections(heap_process(heap, i), heap->time_step);
		init_cohorts(heap);
		for (uint32_t i = 0; i < intern_table_count(&old); i++)
			heap_join_cohort(
				heap,
				widened(heap, *(const struct cohort *)intern_table_at(&old, i)));
		intern_table_clear(&old);
	}
}

GArray *heap_full_collections(const struct heap_process *process)
{
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (uint32_t i = 0; i < process->collections->len; i++) {
		if (heap_collection(process, i)->kind == COLLECTION_FULL)
			g_array_append_vals(starts, &heap_collection(process, i)->start, 1);
	}
	return starts;
}
