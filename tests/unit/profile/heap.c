#include "tests/unit/profile/heaps.h"
#include "user/format/folded/folded.h"
#include "user/profile/heap_sites.h"
#include "user/profile/heap_values.h"
#include "user/profile/merge.h"
#include "user/profile/retainers.h"
#include "user/profile/sample_times.h"
#include "user/profile/shrink.h"

static const char *folded(const struct profile *profile, const char *type)
{
	g_autoptr(profile_t) values = heap_values(profile, type);

	ck_assert(profile_has_times(values) || !values->sums.count);
	return rendered(folded_write, values, (struct render_options){ 0 });
}

/* The strings last as long as the profile. */
static struct site site_in(const struct profile *profile, const char *function)
{
	struct heap_sites sites = heap_sites_of(profile);
	struct site found = { 0 };

	for (guint i = 0; i < sites.sites->len; i++) {
		if (!strcmp(heap_site(&sites, i)->function, function))
			found = *heap_site(&sites, i);
	}
	heap_sites_clear(&sites);
	return found;
}

/* Its stack 2 is a class under the function `make`. */
static struct profile *one_site(void)
{
	struct profile *profile = heap_profile_new(512 * KIB);

	heap_add_process(profile->heap, 7);
	add_process(profile, 7, "app");
	ck_assert_uint_eq(add_heap_stack(profile, FRAMES("make", "Thing")), 2);
	return profile;
}

static void bear(struct profile *profile, uint64_t id, uint64_t time, uint64_t size)
{
	heap_note_birth(profile, 0, id,
			(struct birth){ .stack = 2, .from = time, .by = time, .size = size });
}

static void collect_at(struct profile *profile, uint64_t time, enum collection_kind kind)
{
	heap_add_collection(profile->heap, 0,
			    (struct collection){ .start = time, .end = time, .kind = kind });
}

TEST(only_what_a_full_collection_has_spared_is_in_use)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);

	ck_assert_str_eq(
		folded(profile, LIVE_BYTES),
		"app;main;brief;Session 20480\napp;main;lasting;Session 102400\napp;main;leak;Entry 102400\n");
	assert_contains(folded(profile, LIVE_OBJECTS), "leak;Entry 400\n");
	assert_contains(folded(profile, ALLOCATED_BYTES), "churn;byte[] 2048000\n");
	assert_contains(folded(profile, ALLOCATED_OBJECTS), "late;byte[] 40\n");
	ck_assert_uint_eq(site_in(profile, "late").by_fate[FATE_UNKNOWN], 10240);
}

TEST_ROUNDS(other_collections_prove_nothing_alive, 2)
{
	g_autoptr(profile_t) profile =
		leaking_profile(round ? COLLECTION_YOUNG : COLLECTION_PARTIAL);

	ck_assert_str_eq(folded(profile, LIVE_BYTES), "");
	ck_assert_uint_eq(site_in(profile, "leak").growth, 0);
	ck_assert_uint_eq(site_in(profile, "brief").median_life.least,
			  round ? 750 * MILLISECOND : 0);
}

TEST(young_collections_do_not_prolong_the_life_of_old_garbage)
{
	g_autoptr(profile_t) profile = one_site();

	bear(profile, 1, 1 * SECOND, 100);
	collect_at(profile, 2 * SECOND, COLLECTION_FULL);
	collect_at(profile, 3 * SECOND, COLLECTION_YOUNG);
	collect_at(profile, 4 * SECOND, COLLECTION_FULL);
	heap_note_death(profile, 0, 1, 4 * SECOND);
	ck_assert_uint_eq(site_in(profile, "make").median_life.least, 1 * SECOND);
	ck_assert_uint_eq(site_in(profile, "make").median_life.most, 3 * SECOND);
}

TEST(an_object_weighs_its_size_over_its_chance_of_being_sampled)
{
	g_autoptr(profile_t) profile = one_site();

	/* The chance is 1 - 1/e. */
	for (uint64_t id = 0; id < 1000; id++)
		bear(profile, id, SECOND, 512 * KIB);
	ck_assert_uint_eq(profile->sums.objects, 1582);
	ck_assert_uint_eq(profile->sums.value / KIB / 1000, 809);
	bear(profile, 1000, SECOND, 16);
	ck_assert_uint_eq(heap_followed(profile, 0, 1000)->bytes / KIB, 512);
	bear(profile, 1001, SECOND, GIB);
	ck_assert_uint_eq(heap_followed(profile, 0, 1001)->bytes, GIB);
}

TEST(lives_are_bounded_by_the_collections_around_the_deaths)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);

	ck_assert_uint_eq(site_in(profile, "churn").median_life.least, 0);
	ck_assert_uint_eq(site_in(profile, "churn").median_life.most, 250 * MILLISECOND);
	ck_assert_uint_eq(site_in(profile, "brief").median_life.least, 750 * MILLISECOND);
	ck_assert_uint_eq(site_in(profile, "brief").median_life.most, 1250 * MILLISECOND);
	ck_assert_uint_eq(site_in(profile, "lasting").long_life.least, 4950 * MILLISECOND);
	ck_assert_uint_eq(site_in(profile, "lasting").long_life.most, 5450 * MILLISECOND);
}

TEST_ROUNDS(rare_collections_tell_one_life_exactly_and_give_a_mixture_none, 2)
{
	g_autoptr(profile_t) profile = one_site();

	collect_at(profile, 5 * SECOND, COLLECTION_FULL);
	collect_at(profile, 10 * SECOND, COLLECTION_FULL);
	for (uint64_t id = 1; id < 50; id++) {
		uint64_t birth = id * 100 * MILLISECOND;
		uint64_t death = birth + (round && id % 2 ? 3 * SECOND : SECOND);

		bear(profile, id, birth, 100);
		heap_note_death(profile, 0, id, (death <= 5 * SECOND ? 5 : 10) * SECOND);
	}
	ck_assert_uint_eq(site_in(profile, "make").usual_life, round ? 0 : 950 * MILLISECOND);
}

TEST(a_leak_grows_and_a_site_that_has_levelled_off_does_not)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);

	ck_assert_uint_eq(site_in(profile, "leak").growth, 51200);
	ck_assert_uint_eq(site_in(profile, "lasting").growth, 0);
	ck_assert_uint_eq(site_in(profile, "brief").growth, 0);
}

TEST_ROUNDS(neither_one_burst_nor_a_few_samples_are_growth, 2)
{
	g_autoptr(profile_t) profile = one_site();

	for (uint64_t i = 1; i <= 10; i++)
		collect_at(profile, i * SECOND, COLLECTION_FULL);
	for (uint64_t id = 0; id < (round ? 100 : 4); id++)
		bear(profile, id, (round ? 9 : 6 + id) * SECOND + MILLISECOND, 100);
	heap_finish(profile);
	ck_assert_uint_gt(site_in(profile, "make").by_fate[FATE_ALIVE], 0);
	ck_assert_uint_eq(site_in(profile, "make").growth, 0);
}

TEST_ROUNDS(growth_needs_two_collections_that_are_well_apart, 2)
{
	g_autoptr(profile_t) profile = one_site();

	if (round)
		collect_at(profile, 3 * SECOND, COLLECTION_FULL);
	for (uint64_t i = 0; i < 3; i++)
		collect_at(profile, 9 * SECOND + i * 200 * MILLISECOND, COLLECTION_FULL);
	for (uint64_t id = 1; id < 90; id++)
		bear(profile, id, id * 100 * MILLISECOND, GIB);
	heap_finish(profile);
	ck_assert_int_eq(heap_tells_growth(profile->heap), round);
	ck_assert_uint_eq(site_in(profile, "make").growth, round ? 59 * GIB : 0);
}

TEST(a_span_keeps_what_was_born_in_it_with_its_later_fate)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);

	heap_keep_births(profile, HEAP_START + 2 * SECOND, HEAP_START + 6 * SECOND);
	ck_assert_str_eq(folded(profile, LIVE_BYTES),
			 "app;main;lasting;Session 20480\napp;main;leak;Entry 40960\n");
	ck_assert_uint_eq(profile->sums.count, 1000);
	ck_assert_uint_eq(profile->duration, 4 * SECOND);
	ck_assert_uint_gt(site_in(profile, "leak").growth, 0);
	ck_assert(profile->heap->has_wider_retainers);
}

TEST(a_span_takes_its_part_of_births_that_have_no_exact_time)
{
	g_autoptr(profile_t) profile = one_site();

	for (uint64_t id = 0; id < 100; id++)
		heap_note_birth(profile, 0, id,
				(struct birth){ .stack = 2,
						.from = SECOND,
						.by = 2 * SECOND,
						.size = 8,
						.bytes = 8 });
	collect_at(profile, 2 * SECOND, COLLECTION_FULL);
	heap_finish(profile);
	heap_keep_births(profile, 0, 1250 * MILLISECOND);
	ck_assert_str_eq(folded(profile, LIVE_OBJECTS), "app;make;Thing 25\n");
}

TEST(merged_recordings_are_each_judged_by_their_own_collections)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	g_autoptr(profile_t) same = leaking_profile(COLLECTION_FULL);
	g_autoptr(profile_t) unjudged = leaking_profile(COLLECTION_YOUNG);

	ck_assert(profile_merge(profile, same, NULL) && profile_merge(profile, unjudged, NULL));
	ck_assert_uint_eq(site_in(profile, "leak").by_fate[FATE_ALIVE], 204800);
	ck_assert_uint_eq(site_in(profile, "leak").by_fate[FATE_UNKNOWN], 102400);
	ck_assert_uint_eq(site_in(profile, "leak").growth, 102400);
}

TEST(coarse_times_still_hold_the_truth)
{
	g_autoptr(profile_t) profile = leaking_profile(COLLECTION_FULL);
	const char *before = folded(profile, LIVE_BYTES);

	heap_coarsen(profile->heap, 100);
	ck_assert_uint_le(heap_cohort_count(profile->heap), 100);
	ck_assert_uint_lt(profile->heap->time_step, 2 * SECOND);
	ck_assert_str_eq(folded(profile, LIVE_BYTES), before);
	ck_assert_uint_le(site_in(profile, "lasting").median_life.least, 5 * SECOND);
	ck_assert_uint_ge(site_in(profile, "lasting").median_life.most, 5 * SECOND);
	ck_assert_uint_eq(site_in(profile, "leak").growth, 51200);
}

TEST(times_get_no_coarser_than_they_must)
{
	g_autoptr(profile_t) profile = one_site();

	collect_at(profile, 100 * SECOND, COLLECTION_FULL);
	for (uint64_t id = 1; id <= 1000; id++) {
		bear(profile, id, SECOND + id * MICROSECOND, 100);
		heap_note_death(profile, 0, id, 100 * SECOND);
		heap_coarsen(profile->heap, 10);
	}
	ck_assert_uint_eq(profile->heap->time_step, 10 * MILLISECOND);
}

TEST(objects_are_followed_through_a_shrink)
{
	g_autoptr(profile_t) profile = one_site();
	g_autoptr(GPtrArray) pinned = g_ptr_array_new();

	bear(profile, 1, SECOND, GIB);
	bear(profile, 2, SECOND, 2 * GIB);
	g_free(profile_shrink(profile, pinned));
	collect_at(profile, 2 * SECOND, COLLECTION_FULL);
	heap_note_death(profile, 0, 2, 2 * SECOND);
	heap_finish(profile);
	assert_contains(folded(profile, LIVE_BYTES), " 1073741824\n");
}

static size_t length_of_path(const struct path_step *steps, size_t count)
{
	g_autoptr(profile_t) profile = one_site();
	size_t length = 0;

	for (uint32_t last = retainers_add_path(profile, steps, count); last != NO_REFERENCE;
	     last = heap_reference(profile->heap, last)->parent)
		length++;
	return length;
}

TEST(the_field_between_two_maps_stays_and_true_loops_are_folded)
{
	static const struct path_step nested[] = { { "Map", "table" },
						   { "User", "sessions" },
						   { "Map", "table" } };
	struct path_step tree[30];
	struct path_step ring[30];

	for (size_t i = 0; i < G_N_ELEMENTS(tree); i++) {
		tree[i] = (struct path_step){ "Node", i % 3 ? "right" : "left" };
		ring[i] = (struct path_step){ i % 2 ? "Link" : "Item", "next" };
	}
	ck_assert_uint_eq(length_of_path(nested, G_N_ELEMENTS(nested)), 3);
	ck_assert_uint_eq(length_of_path(tree, G_N_ELEMENTS(tree)), 2);
	ck_assert_uint_eq(length_of_path(ring, G_N_ELEMENTS(ring)), 2);
}

TEST(a_linked_list_is_one_step_and_a_long_path_loses_its_middle)
{
	g_autoptr(profile_t) profile = one_site();
	struct path_step steps[200] = { { "root", NULL } };
	size_t length = 0;

	for (size_t i = 1; i < G_N_ELEMENTS(steps); i++)
		steps[i] = (struct path_step){ "Node", "next" };

	uint32_t last = retainers_add_path(profile, steps, G_N_ELEMENTS(steps));

	ck_assert_uint_eq(last, 2);
	ck_assert(heap_reference(profile->heap, last)->is_repeated);
	for (size_t i = 1; i < G_N_ELEMENTS(steps); i++) {
		g_autofree char *field = g_strdup_printf("f%zu", i);

		steps[i].field = kept(field);
	}
	last = retainers_add_path(profile, steps, G_N_ELEMENTS(steps));
	ck_assert_str_eq(heap_reference(profile->heap, last)->field, "f199");
	for (; last != NO_REFERENCE; last = heap_reference(profile->heap, last)->parent)
		length++;
	ck_assert_uint_eq(length, MAX_PATH_LENGTH);
}
