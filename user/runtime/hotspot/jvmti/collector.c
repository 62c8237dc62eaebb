#include "user/runtime/hotspot/jvmti/collector.h"

/* A collection that is asked for may take one part in so many of the time. */
#define STOPPING_COST_FACTOR 50
#define CONCURRENT_COST_FACTOR 25
#define MIN_GAP (500 * MILLISECOND)
#define MAX_PAUSE (200 * MILLISECOND)
#define FIRST_PAUSE_PER_MIB (3 * MILLISECOND)
#define FIXED_COST_IN_MIB 8 /* roots and classes take time in an empty heap too */

static _Atomic uint32_t pause_count;
static _Atomic bool is_asking;

bool collector_is_asking(void)
{
	return is_asking;
}

void collector_on_pause(struct jvmti *jvmti __attribute__((unused)))
{
	pause_count++;
}

static struct method_id *find_method(struct jni *jni, struct handle *class, const char *name,
				     const char *signature)
{
	struct method_id *method = CALL(jni, GetMethodID, class, name, signature);

	return has_thrown(jni) ? NULL : method;
}

static bool find_runtime(struct collector *collector)
{
	struct jni *jni = collector->jni;
	struct handle *class = CALL(jni, FindClass, "java/lang/Runtime");

	if (has_thrown(jni))
		return false;

	struct method_id *getter =
		CALL(jni, GetStaticMethodID, class, "getRuntime", "()Ljava/lang/Runtime;");

	if (has_thrown(jni))
		return false;
	collector->runtime = CALL(jni, CallStaticObjectMethod, class, getter);
	if (has_thrown(jni))
		return false;
	collector->gc = find_method(jni, class, "gc", "()V");
	collector->total_memory = find_method(jni, class, "totalMemory", "()J");
	collector->free_memory = find_method(jni, class, "freeMemory", "()J");
	return collector->gc && collector->total_memory && collector->free_memory;
}

bool collector_init(struct collector *collector)
{
	collector->pauses_seen = pause_count;
	collector->looked_at = time_on(CLOCK_REALTIME);
	collector->pause_per_mib = FIRST_PAUSE_PER_MIB;
	return canaries_init(&collector->canaries, collector->jni,
			     collector->settings->collector) &&
	       find_runtime(collector);
}

void collector_clear(struct collector *collector)
{
	canaries_clear(&collector->canaries);
}

static uint64_t ask_runtime(const struct collector *collector, struct method_id *method)
{
	int64_t answer = CALL(collector->jni, CallLongMethod, collector->runtime, method);

	return has_thrown(collector->jni) ? 0 : (uint64_t)answer;
}

static void sweep(struct collector *collector, struct collection_message collection)
{
	enum collector_kind kind = collector->settings->collector;
	bool copies = kind == COLLECTOR_STOPPING || kind == COLLECTOR_G1;

	survivors_take_samples(collector->survivors, collector->jni, collector->channel);
	collection.end = time_on(CLOCK_REALTIME);
	survivors_sweep(collector->survivors, collector->jni, collector->channel, collection,
			copies ? collector->looked_at : 0);
	if (collection.is_full)
		collector->full_at = collection.start;
	if (kind == COLLECTOR_STOPPING)
		collector->heap_used = ask_runtime(collector, collector->total_memory) -
				       ask_runtime(collector, collector->free_memory);
}

/* Gives a time before the start of a full collection that has ended since the last look, or 0. */
static uint64_t find_full_collection(struct collector *collector, bool has_freed_young)
{
	uint64_t released_at = canaries_check_old(&collector->canaries);

	if (released_at && collector->settings->collector == COLLECTOR_STOPPING)
		return collector->looked_at;
	/* G1's mixed collections free old objects too, but only in some regions. */
	return collector->settings->collector == COLLECTOR_G1 && has_freed_young ? 0 : released_at;
}

/* A call into the JVM waits for the end of a pause that is going on. */
static uint32_t count_new_pauses(const struct collector *collector)
{
	if (pause_count != collector->pauses_seen)
		CALL(collector->jni, IsSameObject, NULL, NULL);
	return pause_count - collector->pauses_seen;
}

void collector_look(struct collector *collector)
{
	uint64_t now = time_on(CLOCK_REALTIME);
	uint32_t pauses = count_new_pauses(collector);
	bool is_concurrent = collector->settings->collector == COLLECTOR_CONCURRENT ||
			     collector->settings->collector == COLLECTOR_OTHER;

	survivors_take_samples(collector->survivors, collector->jni, collector->channel);
	if (pauses || is_concurrent) {
		bool has_freed_young = canaries_check_young(&collector->canaries, pauses);
		uint64_t full_at = find_full_collection(collector, has_freed_young);

		/* A pause during the checks could have freed one canary after the other's turn. */
		if (!is_concurrent && pause_count != collector->pauses_seen + pauses)
			full_at = 0;
		if (has_freed_young || full_at)
			sweep(collector,
			      (struct collection_message){ .start = full_at ?: collector->looked_at,
							   .is_full = full_at != 0 });
	}
	collector->pauses_seen += pauses;
	collector->has_collected |= pauses != 0;
	collector->looked_at = now;
	canaries_release(&collector->canaries);
}

/* The flags keep G1's collection concurrent, and keep any collector from shrinking the heap. */
static void call_gc(struct collector *collector)
{
	const struct flag_override *overrides = collector->settings->overrides;
	uint8_t saved[COUNT_OF(collector->settings->overrides)] = { 0 };

	for (size_t i = 0; i < COUNT_OF(saved); i++) {
		if (overrides[i].address)
			saved[i] =
				__atomic_exchange_n((uint8_t *)overrides[i].address,
						    (uint8_t)overrides[i].value, __ATOMIC_SEQ_CST);
	}
	CALL(collector->jni, CallVoidMethod, collector->runtime, collector->gc);
	has_thrown(collector->jni);
	for (size_t i = 0; i < COUNT_OF(saved); i++) {
		uint8_t ours = (uint8_t)overrides[i].value;

		if (overrides[i].address)
			__atomic_compare_exchange_n((uint8_t *)overrides[i].address, &ours,
						    saved[i], false, __ATOMIC_SEQ_CST,
						    __ATOMIC_SEQ_CST);
	}
}

/* With `jvmti`, the JVM cannot decline. */
static bool collect(struct collector *collector, struct jvmti *jvmti)
{
	uint64_t started = time_on(CLOCK_MONOTONIC);
	struct collection_message collection = { .start = time_on(CLOCK_REALTIME),
						 .was_asked_for = true };

	channel_flush(collector->channel);
	is_asking = true;
	if (jvmti)
		CALL(jvmti, ForceGarbageCollection);
	else
		call_gc(collector);
	is_asking = false;

	uint64_t took = time_on(CLOCK_MONOTONIC) - started;
	uint32_t pauses = count_new_pauses(collector);
	uint64_t factor = collector->settings->collector == COLLECTOR_STOPPING
				  ? STOPPING_COST_FACTOR
				  : CONCURRENT_COST_FACTOR;

	collector->may_ask_at = started + MAX(took * factor, MIN_GAP);
	collector->pauses_seen += pauses;
	if (!canaries_check_young(&collector->canaries, pauses))
		return false;
	canaries_check_old(&collector->canaries);
	/* A JVM that is exiting gives up in the middle of a cycle. */
	collection.is_full = !canaries_have_survived(&collector->canaries, collection.start);
	sweep(collector, collection);
	collector->looked_at = time_on(CLOCK_REALTIME);
	collector->pause_per_mib = took / (collector->heap_used / MIB + FIXED_COST_IN_MIB);
	return collection.is_full;
}

static bool is_cheap(const struct collector *collector)
{
	return collector->settings->collector != COLLECTOR_STOPPING ||
	       collector->heap_used / MIB * collector->pause_per_mib <= MAX_PAUSE;
}

void collector_ask_if_due(struct collector *collector, bool is_last)
{
	if (collector->settings->may_collect && collector->has_collected &&
	    collector->survivors->count && is_cheap(collector) &&
	    (is_last || time_on(CLOCK_MONOTONIC) >= collector->may_ask_at) &&
	    (is_last || time_on(CLOCK_REALTIME) - collector->full_at >= MIN_GAP))
		collect(collector, NULL);
}

bool collector_force(struct collector *collector, struct jvmti *jvmti)
{
	return collect(collector, collector->settings->may_collect ? NULL : jvmti);
}
