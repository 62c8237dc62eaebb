#include "tests/unit/profile/heaps.h"

#include "user/profile/retainers.h"

#define TICK (100 * MILLISECOND)
#define TICKS 100

struct maker {
	const char *function;
	const char *class;
	uint64_t life;
	unsigned int count;
	uint32_t stack;
};

uint32_t add_heap_stack(struct profile *profile, const char *const *names)
{
	uint32_t stack = EMPTY_STACK;

	for (; names[1]; names++) {
		uint32_t location = profile_add_location(
			profile, profile_add_jit_module(profile, tier_unknown()), 0);

		profile_set_name(profile, location, *names);
		stack = profile_add_call(profile, stack, location);
	}
	return profile_add_call(profile, stack, profile_add_marker(profile, *names));
}

static void make(struct profile *profile, const struct maker *maker, uint64_t time, GArray *deaths)
{
	struct birth birth = { .stack = maker->stack,
			       .from = time,
			       .by = time,
			       .size = OBJECT_BYTES / 4,
			       .bytes = OBJECT_BYTES };
	uint64_t death = saturating_add(time, maker->life);

	for (unsigned int i = 0; i < maker->count; i++) {
		heap_note_birth(profile, 0, deaths->len, birth);
		g_array_append_val(deaths, death);
	}
}

static void collect(struct profile *profile, struct collection collection, const GArray *deaths)
{
	heap_add_collection(profile->heap, 0, collection);
	for (guint id = 0; id < deaths->len; id++) {
		if (g_array_index(deaths, uint64_t, id) <= collection.start)
			heap_note_death(profile, 0, id, collection.end);
	}
}

static void add_retainers(struct profile *profile, const GArray *deaths)
{
	struct path_step steps[] = { { "static field", NULL },
				     { "Cache", "KEPT" },
				     { "Object[]", "[]" } };

	for (guint id = 0; id < deaths->len; id++) {
		const struct cohort *object = heap_followed(profile, 0, id);
		bool is_leaked = g_array_index(deaths, uint64_t, id) == UINT64_MAX;

		steps[1].field = is_leaked ? "KEPT" : "RECENT";
		if (object)
			retainers_add(profile, (struct retainer){
						       .reference = retainers_add_path(
							       profile, steps, G_N_ELEMENTS(steps)),
						       .sample = object->sample,
						       .class = is_leaked ? "Entry" : "Session",
						       .objects = object->objects,
						       .bytes = object->bytes });
	}
	retainers_note_pause(profile, 0, 120 * MILLISECOND);
}

struct profile *leaking_profile(enum collection_kind kind)
{
	struct profile *profile = heap_profile_new(OBJECT_BYTES);
	g_autoptr(GArray) deaths = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct maker late = { .count = 10,
			      .stack = add_heap_stack(profile, FRAMES("main", "late", "byte[]")) };
	struct maker makers[] = {
		{ .function = "churn", .class = "byte[]", .count = 20, .life = MILLISECOND },
		{ .function = "brief", .class = "Session", .count = 2, .life = SECOND },
		{ .function = "lasting", .class = "Session", .count = 2, .life = 5 * SECOND },
		{ .function = "leak", .class = "Entry", .count = 1, .life = UINT64_MAX },
	};

	profile->started_at = HEAP_START;
	profile->duration = (TICKS + 1) * TICK;
	heap_add_process(profile->heap, 7);
	add_process(profile, 7, "app");
	for (size_t i = 0; i < G_N_ELEMENTS(makers); i++)
		makers[i].stack = add_heap_stack(
			profile, FRAMES("main", makers[i].function, makers[i].class));
	for (uint64_t tick = 1; tick <= TICKS; tick++) {
		uint64_t now = HEAP_START + tick * TICK;

		for (size_t i = 0; i < G_N_ELEMENTS(makers); i++)
			make(profile, &makers[i], now - TICK / 2, deaths);
		if (tick % 5 == 0)
			collect(profile,
				(struct collection){ .start = now, .end = now, .kind = kind },
				deaths);
	}
	add_retainers(profile, deaths);
	make(profile, &late, HEAP_START + TICKS * TICK + TICK / 2, deaths);
	heap_finish(profile);
	return profile;
}
