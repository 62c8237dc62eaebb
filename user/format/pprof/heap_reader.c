/* Reads a profile's heap from jitprof's own field, and refuses one that contradicts the samples. */
#include "user/format/pprof/parts.h"
#include "user/profile/retainers.h"

#define COST_OF_COHORT 256
#define COST_OF_COLLECTION 64
#define COST_OF_PROCESS 1024

/* Adds to a time in nanoseconds. */
static uint64_t later(struct pprof_parts *parts, uint64_t time, uint64_t microseconds)
{
	parts->is_corrupt |= saturating_add(time / MICROSECOND, microseconds) > MAX_MICROSECONDS;
	return time + microseconds * MICROSECOND;
}

/* Takes the sample's place in the file, from 0. */
static uint32_t sample_number(struct pprof_parts *parts, uint32_t place)
{
	uint32_t number =
		place < parts->samples->len ? g_array_index(parts->samples, uint32_t, place) : 0;

	parts->is_corrupt |= !number;
	return number - 1;
}

static void read_process(struct pprof_parts *parts, const Pprof__HeapProcess *saved)
{
	struct heap *heap = parts->profile->heap;
	uint32_t number = heap_add_process(heap, saved->pid);
	struct collection collection = { 0 };

	heap_process(heap, number)->has_retainers = saved->has_retainers;
	heap_process(heap, number)->pause = saved->pause_nanos;
	parts->is_corrupt |= saved->n_length != saved->n_start || saved->n_kind != saved->n_start;
	pprof_spend(parts, COST_OF_PROCESS + saved->n_start * COST_OF_COLLECTION);
	for (size_t i = 0; i < saved->n_start && !parts->is_corrupt; i++) {
		collection.start = later(parts, collection.start, saved->start[i]);
		collection.end = later(parts, collection.start, saved->length[i]);
		collection.kind =
			saved->kind[i] <= COLLECTION_FULL ? saved->kind[i] : COLLECTION_PARTIAL;
		heap_add_collection(heap, number, collection);
	}
}

static bool has_whole_columns(const Pprof__Cohorts *saved)
{
	const size_t lengths[] = { saved->n_process, saved->n_born,   saved->n_birth_span,
				   saved->n_alive,   saved->n_dead,   saved->n_count,
				   saved->n_bytes,   saved->n_objects };

	for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
		if (lengths[i] != saved->n_sample)
			return false;
	}
	return true;
}

static struct cohort cohort_at(struct pprof_parts *parts, const Pprof__Cohorts *saved, size_t row,
			       uint64_t born)
{
	struct cohort cohort = { .sample = sample_number(parts, saved->sample[row]),
				 .process = saved->process[row],
				 .born_from = later(parts, 0, born),
				 .count = saved->count[row],
				 .bytes = saved->bytes[row],
				 .objects = saved->objects[row] };

	cohort.born_by = later(parts, cohort.born_from, saved->birth_span[row]);
	if (saved->alive[row])
		cohort.alive_at = later(parts, cohort.born_by, saved->alive[row] - 1);
	if (saved->dead[row])
		cohort.dead_by =
			later(parts, MAX(cohort.alive_at, cohort.born_by), saved->dead[row] - 1);
	parts->is_corrupt |=
		!cohort.count || cohort.process >= parts->profile->heap->processes->len;
	return cohort;
}

static void read_cohorts(struct pprof_parts *parts, const Pprof__Cohorts *saved)
{
	struct profile *profile = parts->profile;
	g_autofree struct sample *sums = g_new0(struct sample, profile_sample_count(profile) + 1);
	uint64_t born = 0;

	parts->is_corrupt |= !has_whole_columns(saved);
	pprof_spend(parts, saved->n_sample * COST_OF_COHORT);
	for (size_t i = 0; i < saved->n_sample && !parts->is_corrupt; i++) {
		born += (uint64_t)saved->born[i];

		struct cohort cohort = cohort_at(parts, saved, i, born);

		if (parts->is_corrupt)
			return;

		struct sample *sum = &sums[cohort.sample];

		sum->count = saturating_add(sum->count, cohort.count);
		sum->value = saturating_add(sum->value, cohort.bytes);
		sum->objects = saturating_add(sum->objects, cohort.objects);
		heap_join_cohort(profile->heap, cohort);
	}
	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		const struct sample *sample = profile_sample(profile, i);

		parts->is_corrupt |= sums[i].count != sample->count ||
				     sums[i].value != sample->value ||
				     sums[i].objects != sample->objects;
	}
}

static const char *name_at(struct pprof_parts *parts, const Pprof__Heap *saved, uint32_t number)
{
	parts->is_corrupt |= number >= saved->n_name;
	if (parts->is_corrupt)
		return "";
	if (strnlen(saved->name[number], MAX_STRING_SIZE) == MAX_STRING_SIZE)
		saved->name[number][MAX_STRING_SIZE] = '\0';
	pprof_spend(parts, COST_OF_ELEMENT + strlen(saved->name[number]));
	return saved->name[number];
}

/* Gives the profile's numbers by the file's. */
static uint32_t *read_references(struct pprof_parts *parts, const Pprof__Heap *saved)
{
	uint32_t *numbers = g_new0(uint32_t, saved->n_reference + 1);
	g_autofree uint32_t *depths = g_new0(uint32_t, saved->n_reference + 1);

	for (size_t i = 0; i < saved->n_reference && !parts->is_corrupt; i++) {
		const Pprof__Reference *reference = saved->reference[i];

		parts->is_corrupt =
			reference->parent > i || depths[reference->parent] == MAX_PATH_LENGTH;
		if (parts->is_corrupt)
			break;
		depths[i + 1] = depths[reference->parent] + 1;
		numbers[i + 1] = retainers_add_reference(
			parts->profile,
			(struct reference){ .parent = numbers[reference->parent],
					    .is_repeated = reference->is_repeated != 0,
					    .holder = name_at(parts, saved, reference->holder),
					    .field = name_at(parts, saved, reference->field) });
	}
	return numbers;
}

static void read_retainers(struct pprof_parts *parts, const Pprof__Heap *saved)
{
	g_autofree uint32_t *references = read_references(parts, saved);

	for (size_t i = 0; i < saved->n_retainer && !parts->is_corrupt; i++) {
		const Pprof__Retainer *one = saved->retainer[i];
		struct retainer retainer = {
			.sample = one->sample ? sample_number(parts, one->sample - 1) : ANY_SAMPLE,
			.class = name_at(parts, saved, one->class_name),
			.objects = one->objects,
			.bytes = one->bytes,
		};

		parts->is_corrupt |= one->reference > saved->n_reference;
		if (parts->is_corrupt)
			return;
		retainer.reference = references[one->reference];
		retainers_add(parts->profile, retainer);
	}
}

void pprof_read_heap(struct pprof_parts *parts, const Pprof__Heap *saved)
{
	struct profile *profile = parts->profile;

	/* A file has one heap, and its births stand in for the samples' times. */
	parts->is_corrupt |= profile->heap || !saved->cohorts || parts->has_times ||
			     strcmp(profile->value_type, ALLOCATED_BYTES) != 0;
	parts->has_times = true;
	if (parts->is_corrupt)
		return;
	profile->heap = heap_new();
	profile->heap->time_step = saved->step;
	profile->heap->has_wider_retainers = saved->has_wider_retainers;
	for (size_t i = 0; i < saved->n_process && !parts->is_corrupt; i++)
		read_process(parts, saved->process[i]);
	read_cohorts(parts, saved->cohorts);
	read_retainers(parts, saved);
}
