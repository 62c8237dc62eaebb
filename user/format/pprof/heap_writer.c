/* Puts a profile's heap in jitprof's own field. */
#include "user/format/pprof/parts.h"
#include "user/profile/retainers.h"

/* Gives a repeated field this many elements. */
#define ALLOCATE(message, field, count)                                                            \
	((message)->field = g_new0(__typeof__(*(message)->field), (message)->n_##field = (count)))

static Pprof__HeapProcess *build_process(const struct heap_process *process)
{
	Pprof__HeapProcess *saved = pprof_new_message(&pprof__heap_process__descriptor);
	uint32_t count = process->collections->len;
	uint64_t last = 0;

	saved->pid = process->pid;
	saved->has_retainers = process->has_retainers;
	saved->pause_nanos = process->pause;
	ALLOCATE(saved, start, count);
	ALLOCATE(saved, length, count);
	ALLOCATE(saved, kind, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct collection *collection = heap_collection(process, i);

		saved->start[i] = (collection->start - last) / MICROSECOND;
		saved->length[i] = (collection->end - collection->start) / MICROSECOND;
		saved->kind[i] = collection->kind;
		last = collection->start;
	}
	return saved;
}

static uint64_t optional_time(uint64_t time, uint64_t since)
{
	return time ? 1 + (time - since) / MICROSECOND : 0;
}

static Pprof__Cohorts *build_cohorts(const struct heap *heap)
{
	Pprof__Cohorts *saved = pprof_new_message(&pprof__cohorts__descriptor);
	uint32_t count = heap_cohort_count(heap);
	uint64_t last = 0;

	ALLOCATE(saved, sample, count);
	ALLOCATE(saved, process, count);
	ALLOCATE(saved, born, count);
	ALLOCATE(saved, birth_span, count);
	ALLOCATE(saved, alive, count);
	ALLOCATE(saved, dead, count);
	ALLOCATE(saved, count, count);
	ALLOCATE(saved, bytes, count);
	ALLOCATE(saved, objects, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct cohort *cohort = heap_cohort(heap, i);

		saved->sample[i] = cohort->sample;
		saved->process[i] = cohort->process;
		saved->born[i] = (int64_t)(cohort->born_from / MICROSECOND - last);
		saved->birth_span[i] = (cohort->born_by - cohort->born_from) / MICROSECOND;
		saved->alive[i] = optional_time(cohort->alive_at, cohort->born_by);
		saved->dead[i] =
			optional_time(cohort->dead_by, MAX(cohort->alive_at, cohort->born_by));
		saved->count[i] = cohort->count;
		saved->bytes[i] = cohort->bytes;
		saved->objects[i] = cohort->objects;
		last = cohort->born_from / MICROSECOND;
	}
	return saved;
}

static uint32_t name_number(struct string_pool *names, const char *name)
{
	return string_pool_number(names, name, strlen(name));
}

static void build_retainers(const struct heap *heap, Pprof__Heap *saved)
{
	struct string_pool names = string_pool_new();

	ALLOCATE(saved, reference, intern_table_count(&heap->references));
	for (uint32_t i = 0; i < saved->n_reference; i++) {
		const struct reference *reference = heap_reference(heap, i + 1);

		saved->reference[i] = pprof_new_message(&pprof__reference__descriptor);
		saved->reference[i]->parent = reference->parent;
		saved->reference[i]->holder = name_number(&names, reference->holder);
		saved->reference[i]->field = name_number(&names, reference->field);
		saved->reference[i]->is_repeated = reference->is_repeated != 0;
	}
	ALLOCATE(saved, retainer, intern_table_count(&heap->retainers));
	for (uint32_t i = 0; i < saved->n_retainer; i++) {
		const struct retainer *retainer = heap_retainer(heap, i);

		saved->retainer[i] = pprof_new_message(&pprof__retainer__descriptor);
		saved->retainer[i]->reference = retainer->reference;
		saved->retainer[i]->sample =
			retainer->sample == ANY_SAMPLE ? 0 : retainer->sample + 1;
		saved->retainer[i]->class_name = name_number(&names, retainer->class);
		saved->retainer[i]->objects = retainer->objects;
		saved->retainer[i]->bytes = retainer->bytes;
	}
	ALLOCATE(saved, name, names.strings->len);
	for (guint i = 0; i < names.strings->len; i++)
		saved->name[i] = g_strdup(names.strings->pdata[i]);
	string_pool_clear(&names);
}

Pprof__Heap *pprof_build_heap(const struct heap *heap)
{
	Pprof__Heap *saved = pprof_new_message(&pprof__heap__descriptor);

	ALLOCATE(saved, process, heap->processes->len);
	for (uint32_t i = 0; i < heap->processes->len; i++)
		saved->process[i] = build_process(heap_process(heap, i));
	saved->cohorts = build_cohorts(heap);
	saved->step = heap->time_step;
	saved->has_wider_retainers = heap->has_wider_retainers;
	build_retainers(heap, saved);
	return saved;
}
