#include "user/profile/merge.h"
#include "tests/unit/format/pprof_bytes.h"
#include "tests/unit/profile/profiles.h"
#include "user/format/asm/listing.h"
#include "user/format/folded/folded.h"
#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/profile/tier_buckets.h"

#define SAVED "tests/saved/version-1.pb.gz"

static GString *saved(const struct profile *profile)
{
	GString *out = g_string_new(NULL);

	pprof_write(profile, &(struct render_options){ 0 }, out);
	return out;
}

TEST(equal_stacks_add_up_and_others_stay_apart)
{
	g_autoptr(profile_t) into = cpu_profile_new();
	g_autoptr(profile_t) from = cpu_profile_new();

	add_stack(into, add_process(into, 1, "app"), 1, FRAMES("main", "a"));
	add_stack(from, add_process(from, 1, "app"), 4, FRAMES("main", "a"));
	add_stack(from, add_process(from, 2, "tool"), 2, FRAMES("b"));
	into->started_at = 20;
	from->started_at = 10;
	into->duration = from->duration = into->quality.lost = from->quality.lost = 3;
	ck_assert(profile_merge(into, from, NULL));
	ck_assert_str_eq(rendered(folded_write, into, (struct render_options){ 0 }),
			 "app;main;a 5\ntool;b 2\n");
	ck_assert_uint_eq(profile_sample_count(into), 2);
	ck_assert_uint_eq(into->started_at, 10);
	ck_assert_uint_eq(into->duration, 6);
	ck_assert_uint_eq(into->quality.lost, 6);
}

TEST(time_that_several_files_cover_counts_once)
{
	static const struct {
		uint64_t start;
		uint64_t duration;
		uint64_t total;
	} files[] = { { 100, 10, 10 }, { 100, 10, 10 }, { 200, 10, 20 }, { 105, 10, 25 },
		      { 50, 10, 35 },  { 0, 7, 42 },	{ 55, 150, 167 } };
	g_autoptr(profile_t) into = cpu_profile_new();

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autoptr(profile_t) from = cpu_profile_new();

		from->started_at = files[i].start;
		from->duration = files[i].duration;
		ck_assert(profile_merge(into, from, NULL));
		ck_assert_uint_eq(into->duration, files[i].total);
	}
}

TEST(code_survives_and_equal_files_take_no_more_room)
{
	g_autoptr(profile_t) one = input_file_load(SAVED, NULL);
	g_autoptr(profile_t) all = cpu_profile_new();

	add_stack(all, add_process(all, 1, "other"), 0, FRAMES("moves", "every", "number"));
	ck_assert(profile_merge(all, one, NULL));

	guint locations = all->locations->len;

	ck_assert(profile_merge(all, one, NULL));
	ck_assert_uint_eq(all->locations->len, locations);
	ck_assert_uint_eq(all->sums.timeline, 2 * one->sums.timeline);
	ck_assert_str_eq(rendered(asm_view, all, (struct render_options){ 0 }),
			 rendered(asm_view, one, (struct render_options){ 0 }));
}

TEST(code_that_is_shorter_than_it_says_leaves_no_trace)
{
	g_autoptr(GString) file = pprof_of((struct pprof_shape){ 1, 1, 1, 1 });
	g_autoptr(GString) version = g_string_new("\x18\x01\x22\x01\x90"); /* location 1; nop */
	g_autoptr(GString) extras = g_string_new(NULL);
	g_autoptr(profile_t) profile = NULL;

	ck_assert(input_parse((uint8_t *)file->str, file->len, &profile, NULL));
	put_number_field(version, 2, 900000000);
	put_message(extras, 8, version);
	put_message(file, EXTRAS, extras);

	g_autoptr(GString) before = saved(profile);

	ck_assert(!input_parse((uint8_t *)file->str, file->len, &profile, NULL));

	g_autoptr(GString) after = saved(profile);

	ck_assert(g_string_equal(before, after));
}

static struct profile *profile_with(int kind, uint64_t number)
{
	struct profile *profile = cpu_profile_new();
	struct sample sample = { .thread = add_process(profile, 1, "app") };
	struct timeline_entry entry = { 0 };
	uint64_t *places[] = { &sample.count,	      &sample.value,	  &sample.objects,
			       &entry.count,	      &profile->duration, &profile->quality.taken,
			       &profile->quality.lost };

	*places[kind] = number;
	profile->period = 1;
	profile_add_sample(profile, sample);
	profile_add_to_timeline(profile, entry);
	return profile;
}

TEST_ROUNDS(sums_end_at_what_pprof_can_hold, 7)
{
	g_autoptr(profile_t) into = profile_with(round, INT64_MAX - 1);
	g_autoptr(profile_t) one = profile_with(round, 1);
	g_autoptr(profile_t) huge = profile_with(round, UINT64_MAX);

	ck_assert(!profile_check_sums(huge, NULL) && !profile_merge(into, huge, NULL));
	ck_assert(profile_merge(into, one, NULL) && profile_check_sums(into, NULL));

	g_autoptr(GString) before = saved(into);

	ck_assert(!profile_merge(into, one, NULL));

	g_autoptr(GString) after = saved(into);

	ck_assert(g_string_equal(before, after));
}

TEST_ROUNDS(samples_times_the_period_must_fit, 2)
{
	g_autoptr(profile_t) profile = profile_with(0, INT64_MAX / 1000 + (uint64_t)round);

	profile->period = 1000;
	ck_assert_int_eq(profile_check_sums(profile, NULL), !round);
}

TEST(a_sum_that_wraps_around_within_a_file_is_refused)
{
	g_autoptr(GString) file = pprof_of((struct pprof_shape){ 1, 1, 1, 1 });
	g_autoptr(GString) sample = g_string_new(NULL);
	g_autoptr(profile_t) profile = NULL;
	g_autoptr(GError) error = NULL;

	for (int i = 0; i < 4; i++) {
		put_number_field(sample, 2, UINT64_C(1) << 62);
		put_message(file, SAMPLE, sample);
	}
	ck_assert(!input_parse((uint8_t *)file->str, file->len, &profile, &error));
	assert_contains(error->message, "add up past");
}
