#include "user/profile/heap_tracking.h"

/* One byte in `period` is sampled, so an object is missed with a chance of (1 - 1/period)^size. */
static uint64_t bytes_stood_for(uint64_t size, uint64_t period)
{
	double power = 1 - 1 / (double)CLAMP(period, 1, UINT32_MAX);
	double missed = 1;

	for (uint64_t rest = size; rest; rest >>= 1) {
		missed *= rest & 1 ? power : 1;
		power *= power;
	}
	return (uint64_t)MIN((double)size / (1 - missed) + 0.5, 0x1p62);
}

/* Plain rounding would count two objects for each that stands for 1.6. */
static uint64_t whole_objects(struct heap *heap, uint64_t bytes, uint64_t size)
{
	double objects = (double)bytes / (double)size + heap->objects_left_over;
	uint64_t whole = (uint64_t)CLAMP(objects + 0.5, 1, 0x1p62);

	heap->objects_left_over = CLAMP(objects - (double)whole, -0.5, 0.5);
	return whole;
}

static struct followed_object *find(const struct profile *profile, uint32_t process, uint64_t id)
{
	GHashTable *followed = heap_process(profile->heap, process)->followed;

	return followed ? g_hash_table_lookup(followed, &id) : NULL;
}

const struct cohort *heap_followed(const struct profile *profile, uint32_t process, uint64_t id)
{
	const struct followed_object *object = find(profile, process, id);

	return object ? &object->cohort : NULL;
}

void heap_note_birth(struct profile *profile, uint32_t process, uint64_t id, struct birth birth)
{
	struct heap_process *owner = heap_process(profile->heap, process);

	if (find(profile, process, id))
		return;
	if (!owner->followed)
		owner->followed = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);

	uint64_t size = MAX(birth.size, 1);
	uint64_t bytes = birth.bytes ?: bytes_stood_for(size, birth.interval ?: profile->period);
	struct sample sample = { .stack = birth.stack,
				 .thread = birth.thread,
				 .count = 1,
				 .value = bytes,
				 .objects = whole_objects(profile->heap, bytes, size) };
	struct followed_object *object = g_new(struct followed_object, 1);

	object->id = id;
	object->cohort = (struct cohort){ .sample = profile_add_sample(profile, sample),
					  .process = process,
					  .born_from = birth.from - birth.from % MICROSECOND,
					  .born_by = birth.by - birth.by % MICROSECOND,
					  .count = 1,
					  .bytes = bytes,
					  .objects = sample.objects };
	g_hash_table_insert(owner->followed, &object->id, object);
}

/* The start of the last full one among the first `count` collections that saw the object, or 0. */
static uint64_t last_full(const struct heap_process *process, uint32_t count, uint64_t born)
{
	while (count-- && heap_collection(process, count)->start >= born) {
		if (heap_collection(process, count)->kind == COLLECTION_FULL)
			return heap_collection(process, count)->start;
	}
	return 0;
}

static uint64_t last_seen_alive(const struct heap_process *process, uint32_t freed_by,
				uint64_t born)
{
	if (!freed_by || heap_collection(process, freed_by)->kind != COLLECTION_YOUNG)
		return last_full(process, freed_by, born);

	const struct collection *before = heap_collection(process, freed_by - 1);

	if (before->kind == COLLECTION_PARTIAL)
		return last_full(process, freed_by, born);
	return before->start >= born ? before->start : 0;
}

void heap_note_death(struct profile *profile, uint32_t process, uint64_t id, uint64_t time)
{
	const struct heap_process *owner = heap_process(profile->heap, process);
	const struct followed_object *object = find(profile, process, id);

	if (!object)
		return;

	struct cohort cohort = object->cohort;
	uint32_t count = collections_before(owner, saturating_add(time, 1));

	cohort.dead_by = time;
	if (count && heap_collection(owner, count - 1)->end >= cohort.born_by) {
		cohort.dead_by = heap_collection(owner, count - 1)->end;
		cohort.alive_at = last_seen_alive(owner, count - 1, cohort.born_by);
	}
	heap_add_cohort(profile, cohort);
	g_hash_table_remove(owner->followed, &id);
}

void heap_note_death_between(struct profile *profile, uint32_t process, uint64_t id,
			     uint64_t alive_at, uint64_t dead_by)
{
	const struct followed_object *object = find(profile, process, id);

	if (!object)
		return;

	struct cohort cohort = object->cohort;

	cohort.dead_by = MAX(dead_by, cohort.born_by);
	cohort.alive_at = alive_at >= cohort.born_by ? MIN(alive_at, cohort.dead_by) : 0;
	heap_add_cohort(profile, cohort);
	g_hash_table_remove(heap_process(profile->heap, process)->followed, &id);
}

void heap_finish(struct profile *profile)
{
	for (uint32_t i = 0; i < profile->heap->processes->len; i++) {
		struct heap_process *process = heap_process(profile->heap, i);
		g_autoptr(GHashTable) followed = g_steal_pointer(&process->followed);
		uint64_t judged_at = last_full(process, process->collections->len, 0);

		if (!followed)
			continue;
		FOR_EACH_VALUE (struct followed_object, object, followed) {
			object->cohort.alive_at =
				object->cohort.born_by <= judged_at ? judged_at : 0;
			heap_add_cohort(profile, object->cohort);
		}
	}
}
