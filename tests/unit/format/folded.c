#include "user/format/folded/folded.h"
#include "tests/unit/profile/profiles.h"
#include "user/profile/call_tree.h"

static const char *folded(const struct profile *profile, unsigned int split)
{
	return rendered(folded_write, profile, (struct render_options){ .split = split });
}

TEST(equal_stacks_merge_into_sorted_lines)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t first = add_process(profile, 1, "app");

	ck_assert_str_eq(folded(profile, 0), "");
	add_stack(profile, first, 1, FRAMES("main", "b"));
	add_stack(profile, first, 2, FRAMES("main"));
	add_stack(profile, add_process(profile, 2, "app"), 4, FRAMES("main", "b"));
	add_stack(profile, add_process(profile, 3, ""), 8, FRAMES("a"));
	ck_assert_str_eq(folded(profile, 0), "[unknown];a 8\napp;main 2\napp;main;b 5\n");
	assert_contains(folded(profile, SPLIT_PID), "app-1;main;b 1\napp-2;main;b 4\n");
	assert_contains(folded(profile, SPLIT_THREAD), "app/app-2;main;b 4\n");
}

TEST(a_hostile_name_stays_one_inert_frame)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	add_stack(profile, add_process(profile, 1, "a;b c\xe2\x82"), 3,
		  FRAMES("A.f(LB;)V", "one\ntwo\rthree\u2028four", "\033[2J\302\233", "\xff",
			 "caf\u00e9", "x 12"));
	ck_assert_str_eq(folded(profile, 0), "a:b c\ufffd\ufffd;A.f(LB:)V;one two three four;"
					     "?[2J?;\ufffd;caf\u00e9;x 12 3\n");
}

static void add_inlining_sample(struct profile *profile, const char *tier, uint32_t line)
{
	const struct source_line lines[] = {
		{ .function = profile_add_function(profile, (struct function){ .name = "inner" }) },
		{ .function = profile_add_function(
			  profile, (struct function){ .name = "go", .file = "/srv/a.js" }),
		  .line = line },
	};
	uint32_t code = profile_add_location(
		profile, profile_add_jit_module(profile, tier_find("v8", tier)), line);
	uint32_t kernel = profile_add_location(profile, profile_add_kernel_module(profile), 0);

	profile_set_lines(profile, code, lines, G_N_ELEMENTS(lines));
	profile_set_name(profile, kernel, "fault");

	uint32_t stack =
		profile_add_call(profile, profile_add_call(profile, EMPTY_STACK, code), kernel);

	profile_add_sample(profile, (struct sample){ .stack = stack,
						     .thread = add_process(profile, 1, "app"),
						     .count = 1,
						     .value = TEST_PERIOD });
}

TEST(tiers_lines_and_kinds_merge_unless_they_are_split)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	add_inlining_sample(profile, "maglev", 7);
	add_inlining_sample(profile, "turbofan", 8);
	ck_assert_str_eq(folded(profile, 0), "app;go;inner;fault 2\n");
	ck_assert_str_eq(folded(profile, SPLIT_KIND), "app;go_[j];inner_[i];fault_[k] 2\n");
	ck_assert_str_eq(folded(profile, SPLIT_LINE),
			 "app;go [a.js:7];inner;fault 1\napp;go [a.js:8];inner;fault 1\n");
	assert_contains(folded(profile, SPLIT_TIER), "app;go [maglev];inner [maglev];fault 1\n");
}

TEST(allocations_are_counted_in_bytes)
{
	g_autoptr(profile_t) profile = profile_new("alloc_space", "bytes");

	add_stack(profile, add_process(profile, 1, "app"), 2, FRAMES("long[]"));
	ck_assert_str_eq(folded(profile, 0), "app;long[] 2000\n");
}

TEST(lines_are_in_the_order_of_their_bytes)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t thread = add_process(profile, 1, "app");

	add_stack(profile, thread, 1, FRAMES("run", "inner"));
	add_stack(profile, thread, 1, FRAMES("run.cold", "a", "b"));
	add_stack(profile, thread, 1, FRAMES("run a.js:3"));
	add_stack(profile, thread, 5, FRAMES("run"));
	add_stack(profile, thread, 1, FRAMES("run 3", "inner"));
	add_stack(profile, thread, 1, FRAMES("run.cold", "a"));
	ck_assert_str_eq(rendered(folded_write, profile, (struct render_options){ 0 }),
			 "app;run 3;inner 1\n"
			 "app;run 5\n"
			 "app;run a.js:3 1\n"
			 "app;run.cold;a 1\n"
			 "app;run.cold;a;b 1\n"
			 "app;run;inner 1\n");
}
