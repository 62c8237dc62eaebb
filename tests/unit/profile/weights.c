#include <glib/gstdio.h>

#include "tests/unit/format/pprof_bytes.h"
#include "tests/unit/profile/profiles.h"
#include "user/format/folded/folded.h"
#include "user/format/html/html.h"
#include "user/format/input_file.h"
#include "user/format/pprof/types.h"
#include "user/format/text/text.h"
#include "user/format/tiers/tiers.h"
#include "user/format/top/recent.h"
#include "user/profile/tier_buckets.h"

static void add_leaf(struct profile *profile, const char *name, uint64_t count, uint64_t value)
{
	uint32_t module = profile_add_jit_module(profile, tier_find("v8", "turbofan"));
	uint32_t location = profile_add_location(profile, module, profile->locations->len);

	profile_set_name(profile, location, name);
	profile_add_sample(
		profile, (struct sample){ .stack = profile_add_call(profile, EMPTY_STACK, location),
					  .thread = add_process(profile, 1, "app"),
					  .count = count,
					  .value = value });
}

static const char *shown(render_function *render, const struct profile *profile)
{
	return rendered(render, profile, (struct render_options){ 0 });
}

TEST(every_view_weighs_by_value)
{
	g_autoptr(profile_t) profile = profile_new("page-faults", "count");
	struct recent_shares *shares = recent_shares_new();

	add_leaf(profile, "slow", 9, 10);
	add_leaf(profile, "burst", 1, 90);
	assert_contains(
		shown(text_view, profile),
		"Total: 100 page-faults\n\n   Self   Total  Function\n  90.0%   90.0%  burst");
	assert_contains(shown(tiers_view, profile), "Total: 100 page-faults\n");
	assert_contains(shown(tiers_view, profile), "90.0%  burst");
	assert_contains(shown(html_view, profile), "\"unit\":\"page-faults\"");
	ck_assert_str_eq(shown(folded_write, profile), "app;burst 90\napp;slow 10\n");

	g_autoptr(GArray) rows = recent_shares_update(shares, profile);

	ck_assert_double_eq_tol(g_array_index(rows, struct recent_row, 1).self, 90, 0.01);
	recent_shares_free(shares);
}

TEST(time_is_folded_as_samples_only_at_one_rate)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	profile->period = SECOND / 99;
	add_leaf(profile, "a", 99, SECOND);
	ck_assert_str_eq(shown(folded_write, profile), "app;a 99\n");
	add_leaf(profile, "b", 999, SECOND);
	ck_assert_str_eq(shown(folded_write, profile), "app;a 1000000000\napp;b 1000000000\n");
}

TEST_ROUNDS(only_a_clock_tells_how_many_samples_a_time_stands_for, 4)
{
	static const uint64_t periods[] = { 0, 1, 10000, 10000 };
	static const uint64_t counts[] = { 1, 1, 400, 1 };
	struct sample_types types = { .all = { { "cpu", "ms" } },
				      .count = 1,
				      .period_type = { round < 3 ? "cpu" : "space",
						       round == 1  ? "nanoseconds"
						       : round < 3 ? "microseconds"
								   : "bytes" },
				      .period = periods[round] };
	struct value_choice choice = { 0 };
	g_autoptr(profile_t) profile = sample_types_choose(&types, &choice);
	struct sample sample = { 0 };

	ck_assert(sample_types_weigh(&types, (int64_t[]){ 4000 }, profile, &sample));
	ck_assert_uint_eq(sample.value, 4 * SECOND);
	ck_assert_uint_eq(sample.count, counts[round]);
	g_free(choice.types);
}

TEST_ROUNDS(a_timeline_of_counts_is_read_as_one_of_values, 2)
{
	g_autoptr(profile_t) saved = cpu_profile_new();
	g_autoptr(GString) bytes = g_string_new(NULL);
	g_autofree char *path = NULL;

	add_leaf(saved, "a", 3, 3000);
	profile_add_to_timeline(saved, (struct timeline_entry){ .count = round ? 3000 : 3 });
	pprof_write(saved, &(struct render_options){ 0 }, bytes);
	g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
	ck_assert(g_file_set_contents(path, bytes->str, (gssize)bytes->len, NULL));

	g_autoptr(profile_t) profile = input_file_load(path, NULL);

	g_unlink(path);
	ck_assert_uint_eq(profile->sums.timeline, 3000);
}

TEST_ROUNDS(a_legacy_cpu_profile_is_called_that, 4)
{
	static const size_t places_of_three[] = { 4, 7, 8, 15 };
	uint8_t bytes[64] = { 0 };
	g_autoptr(profile_t) profile = NULL;
	g_autoptr(GError) error = NULL;

	bytes[places_of_three[round]] = 3;
	ck_assert(!input_parse(bytes, sizeof(bytes), &profile, &error));
	assert_contains(error->message, "legacy pprof format");
}

TEST(a_pattern_that_backtracks_without_end_is_refused)
{
	g_autoptr(GString) file = pprof_of((struct pprof_shape){ 1, 100, 1, 1 });
	g_autoptr(profile_t) profile = NULL;
	g_autoptr(GError) error = NULL;

	put_field(file, STRING, "(n+)+[^n]", "", 0);
	put_number_field(file, DROP_FRAMES, 2);
	ck_assert(!input_parse((uint8_t *)file->str, file->len, &profile, &error));
	assert_contains(error->message, "drop_frames");
}
