#include "tests/unit/profile/profiles.h"
#include "user/format/folded/folded.h"
#include "user/format/text/diff.h"
#include "user/format/text/text.h"
#include "user/format/tiers/tiers.h"
#include "user/format/top/recent.h"

/* The marker shares a location with the compiled method, as it does in a recording. */
static void add_inexact_leaf(struct profile *profile, const char *method, uint64_t count)
{
	uint32_t module = profile_add_jit_module(profile, tier_find("hotspot", "c2"));
	uint32_t location = profile_add_location(profile, module, profile->locations->len);
	struct source_line lines[] = {
		{ .function = profile_add_function(profile,
						   (struct function){ .name = INLINED_NAME }) },
		{ .function = profile_add_function(profile, (struct function){ .name = method }) },
	};

	profile_set_lines(profile, location, lines, G_N_ELEMENTS(lines));
	profile_add_sample(
		profile, (struct sample){ .stack = profile_add_call(profile, EMPTY_STACK, location),
					  .thread = add_process(profile, 1, "java"),
					  .count = count,
					  .value = count * TEST_PERIOD });
}

static struct profile *jvm_profile_new(uint64_t in_get, uint64_t in_put)
{
	struct profile *profile = cpu_profile_new();

	add_inexact_leaf(profile, "Map.get", in_get);
	add_inexact_leaf(profile, "Map.put", in_put);
	return profile;
}

TEST(tables_have_a_row_for_each_caller_and_stacks_do_not)
{
	g_autoptr(profile_t) before = jvm_profile_new(1, 9);
	g_autoptr(profile_t) profile = jvm_profile_new(7, 3);
	struct render_options options = { .before = before };

	assert_contains(rendered(text_view, profile, options),
			"  70.0%   70.0%  [inlined] in Map.get\n"
			"  30.0%   30.0%  [inlined] in Map.put\n"
			"   0.0%   70.0%  Map.get\n");
	assert_contains(
		rendered(diff_view, profile, options),
		" +60.0%   10.0%   70.0%    +60.0%   10.0%   70.0%  [inlined] in Map.get\n");
	assert_contains(rendered(tiers_view, profile, options), "70.0%  Map.get  (c2 70.0%)\n");
	ck_assert_str_eq(rendered(folded_write, profile, options),
			 "java;Map.get;[inlined] 7\njava;Map.put;[inlined] 3\n");
}

TEST(top_has_a_row_for_each_caller)
{
	g_autoptr(profile_t) profile = jvm_profile_new(3, 1);
	struct recent_shares *shares = recent_shares_new();
	g_autoptr(GArray) rows = recent_shares_update(shares, profile);
	const struct recent_row *row = &g_array_index(rows, struct recent_row, 0);

	ck_assert_uint_eq(rows->len, 4);
	ck_assert_str_eq(row[0].function, "[inlined] in Map.get");
	ck_assert_double_eq_tol(row[0].self, 75, 0.01);
	ck_assert_str_eq(row[2].function, "[inlined] in Map.put");
	recent_shares_free(shares);
}

TEST(a_marker_from_a_folded_file_has_the_row_of_the_nearest_function)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t process = add_process(profile, 1, "java");

	add_stack(profile, process, 3, FRAMES("main", INLINED_NAME, INLINED_NAME));
	add_stack(profile, process, 1, FRAMES(INLINED_NAME));
	assert_contains(rendered(text_view, profile, (struct render_options){ 0 }),
			"  75.0%   75.0%  [inlined] in main\n  25.0%   25.0%  [inlined]\n");
}
