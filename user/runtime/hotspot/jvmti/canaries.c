#include "user/runtime/hotspot/jvmti/canaries.h"

#define OLD_AGE 16 /* HotSpot promotes an object by then */
#define RELEASE_INTERVAL (100 * MILLISECOND)

static bool has_generations(const struct canaries *canaries)
{
	return canaries->collector == COLLECTOR_STOPPING || canaries->collector == COLLECTOR_G1;
}

static struct handle *hatch(const struct canaries *canaries, bool is_weak)
{
	struct jni *jni = canaries->jni;
	struct handle *local = CALL(jni, AllocObject, canaries->class);

	if (has_thrown(jni))
		return NULL;

	struct handle *global =
		is_weak ? CALL(jni, NewWeakGlobalRef, local) : CALL(jni, NewGlobalRef, local);

	has_thrown(jni);
	CALL(jni, DeleteLocalRef, local);
	return global;
}

static bool keep_new(const struct canaries *canaries, struct kept_canary *kept)
{
	*kept = (struct kept_canary){ .object = hatch(canaries, false) };
	if (kept->object)
		kept->address = address_of(kept->object);
	return kept->object;
}

bool canaries_init(struct canaries *canaries, struct jni *jni, enum collector_kind collector)
{
	canaries->jni = jni;
	canaries->collector = collector;
	canaries->class = CALL(jni, FindClass, "java/lang/Object");
	if (has_thrown(jni))
		return false;
	for (size_t i = 0; has_generations(canaries) && i < KEPT_CANARIES; i++) {
		if (!keep_new(canaries, &canaries->kept[i]))
			return false;
	}
	canaries->young = hatch(canaries, true);
	return canaries->young;
}

void canaries_clear(struct canaries *canaries)
{
	struct jni *jni = canaries->jni;

	for (size_t i = 0; i < KEPT_CANARIES; i++) {
		if (canaries->kept[i].object)
			CALL(jni, DeleteGlobalRef, canaries->kept[i].object);
	}
	for (size_t i = 0; i < canaries->released_count; i++)
		CALL(jni, DeleteWeakGlobalRef, canaries->released[i].object);
	if (canaries->young)
		CALL(jni, DeleteWeakGlobalRef, canaries->young);
}

static struct handle *let_go_of_old(struct canaries *canaries)
{
	struct kept_canary *kept = &canaries->kept[canaries->next_kept];
	struct jni *jni = canaries->jni;
	struct handle *weak = NULL;

	if (kept->object && kept->age < OLD_AGE)
		return NULL;
	if (kept->object) {
		weak = CALL(jni, NewWeakGlobalRef, kept->object);
		has_thrown(jni);
		CALL(jni, DeleteGlobalRef, kept->object);
	}
	keep_new(canaries, kept);
	canaries->next_kept = (canaries->next_kept + 1) % KEPT_CANARIES;
	return weak;
}

/* A long marking frees only the early ones, so every other one stays. */
static void thin_out(struct canaries *canaries)
{
	for (size_t i = 0; i < canaries->released_count; i++) {
		if (i % 2)
			CALL(canaries->jni, DeleteWeakGlobalRef, canaries->released[i].object);
		else
			canaries->released[i / 2] = canaries->released[i];
	}
	canaries->released_count /= 2;
}

void canaries_release(struct canaries *canaries)
{
	struct released_canary canary = { .time = time_on(CLOCK_REALTIME) };
	size_t count = canaries->released_count;

	if (canaries->collector == COLLECTOR_OTHER ||
	    (count && canary.time - canaries->released[count - 1].time < RELEASE_INTERVAL))
		return;
	/* One is enough where the whole collection happens between two looks. */
	if (count && canaries->collector == COLLECTOR_STOPPING)
		return;
	canary.object = has_generations(canaries) ? let_go_of_old(canaries) : hatch(canaries, true);
	if (!canary.object)
		return;
	if (count == RELEASED_CANARIES)
		thin_out(canaries);
	canaries->released[canaries->released_count++] = canary;
}

/* A young collection moves each young object. After two, it may be back where it was. */
static void age_kept(struct canaries *canaries, bool was_one_collection)
{
	for (size_t i = 0; i < KEPT_CANARIES; i++) {
		struct kept_canary *kept = &canaries->kept[i];

		if (!kept->object)
			continue;

		uintptr_t address = address_of(kept->object);

		kept->age +=
			was_one_collection && kept->age && address == kept->address ? OLD_AGE : 1;
		kept->age = MIN(kept->age, OLD_AGE);
		kept->address = address;
	}
}

bool canaries_check_young(struct canaries *canaries, uint32_t pauses)
{
	struct jni *jni = canaries->jni;
	bool was_freed = canaries->young && CALL(jni, IsSameObject, canaries->young, NULL);

	if (was_freed) {
		age_kept(canaries, pauses == 1);
		CALL(jni, DeleteWeakGlobalRef, canaries->young);
	}
	if (was_freed || !canaries->young)
		canaries->young = hatch(canaries, true);
	return was_freed;
}

uint64_t canaries_check_old(struct canaries *canaries)
{
	struct jni *jni = canaries->jni;
	uint64_t latest = 0;
	size_t kept = 0;

	if (!canaries->released_count ||
	    !CALL(jni, IsSameObject, canaries->released[0].object, NULL))
		return 0;
	for (size_t i = 0; i < canaries->released_count; i++) {
		struct released_canary canary = canaries->released[i];

		if (!CALL(jni, IsSameObject, canary.object, NULL)) {
			canaries->released[kept++] = canary;
			continue;
		}
		latest = canary.time;
		CALL(jni, DeleteWeakGlobalRef, canary.object);
	}
	canaries->released_count = kept;
	return latest;
}

bool canaries_have_survived(const struct canaries *canaries, uint64_t time)
{
	return canaries->released_count && canaries->released[0].time < time;
}
