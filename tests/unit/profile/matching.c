/* Which functions of two profiles are the same one. */
#include "user/profile/matching.h"
#include "tests/unit/profile/profiles.h"
#include "user/format/text/diff.h"
#include "user/profile/call_tree.h"

#define MOST 6

static const struct release {
	const char *before[MOST];
	const char *after[MOST];
	const char *matches; /* for each function before, its number after, or "-" */
} releases[] = {
	/* Lines and the directory move. */
	{ { "price /v1/a.js:1", "tax /v1/a.js:2" },
	  { "tax /v2/a.js:3", "price /v2/a.js:2" },
	  "10" },
	{ { "get size /blue/my a.js:4" }, { "get size file:///srv/green/my a.js:9" }, "0" },
	{ { "Cart.total /r/9f3a/cart.py" }, { "Cart.total /r/c01d/cart.py" }, "0" },
	/* Files of one name. */
	{ { "f /v1/a/index.js:1", "f /v1/b/index.js:1" },
	  { "f /v2/b/index.js:1", "f /v2/a/index.js:1" },
	  "10" },
	{ { "main /v1/m.js:1", "f /v1/a/index.js:1" },
	  { "main /v2/m.js:1", "f /v2/b/index.js:1" },
	  "0-" },
	{ { "main /s/m.js:1", "f /s/a/index.js:1" },
	  { "main /s/m.js:1", "f /s/b/index.js:1" },
	  "0-" },
	{ { "main /s/m.js:1", "f /s/a@1.9/i.js:1" },
	  { "main /s/m.js:1", "f /s/a@1.10/i.js:5" },
	  "01" },
	{ { "main /s/m.js:1", "f /s/src/a.js:1", "g /s/src/b.js:1" },
	  { "main /s/m.js:1", "f /s/lib/a.js:1", "g /s/lib/b.js:1" },
	  "012" },
	{ { "f /s/a.js:1" }, { "f /s/b.js:1" }, "-" },
	/* Namesakes follow their neighbours, even onto each other's lines. */
	{ { "f /a.js:2", "(anonymous) /a.js:3", "(anonymous) /a.js:4" },
	  { "f /a.js:3", "(anonymous) /a.js:4", "(anonymous) /a.js:5" },
	  "012" },
	{ { "f /a.js:2", "run /a.js:10", "run /a.js:50" }, { "f /a.js:3", "run /a.js:51" }, "0-1" },
	{ { "(anonymous) /a.js:1", "(anonymous) /a.js:3", "(anonymous) /a.js:4" },
	  { "(anonymous) /a.js:1", "(anonymous) /a.js:4", "(anonymous) /a.js:5" },
	  "012" },
	{ { "f /a.js:2", "run /a.js:10", "g /a.js:20", "run /a.js:30" },
	  { "f /a.js:3", "run /a.js:15", "g /a.js:29", "run /a.js:45" },
	  "0123" },
	/* In a file that did not change, different ones had samples. */
	{ { "f /a.js:2", "(anonymous) /a.js:10" }, { "f /a.js:2", "(anonymous) /a.js:50" }, "0-" },
	{ { "e /a.js:1:300", "t /a.js:1:400" }, { "e /a.js:1:900", "t /a.js:1:400" }, "-1" },
	/* Columns move. */
	{ { "price /a.js:1:300", "e /a.js:1:400", "e /a.js:1:420" },
	  { "price /a.js:1:320", "e /a.js:1:420", "e /a.js:1:440" },
	  "012" },
	/* Native and Java functions. */
	{ { "parse.part.0.isra.3", "scan.llvm.123", "a.B.run", "a.C.run" },
	  { "parse.isra.0", "scan.llvm.77", "a.B.run", "a.D.run" },
	  "012-" },
};

static struct profile *profile_with(const char *const *names)
{
	struct profile *profile = cpu_profile_new();

	for (uint64_t i = 0; names[i]; i++)
		add_stack(profile, add_process(profile, 1, "app"), 1, FRAMES(names[i]));
	return profile;
}

TEST_ROUNDS(a_function_matches_itself_and_no_other, G_N_ELEMENTS(releases))
{
	const struct release *release = &releases[round];
	g_autoptr(profile_t) before = profile_with(release->before);
	g_autoptr(profile_t) after = profile_with(release->after);
	struct matching matching = matching_of(before, after);

	for (size_t i = 0; release->before[i]; i++) {
		const struct placed_function *function =
			g_hash_table_lookup(matching.functions[BEFORE], release->before[i]);
		char wanted = release->matches[i];

		ck_assert_pstr_eq(function->match ? function->match->name : NULL,
				  wanted == '-' ? NULL : release->after[wanted - '0']);
	}
	matching_clear(&matching);
}

TEST(a_function_whose_name_another_took_stays_apart)
{
	g_autoptr(profile_t) before =
		profile_with(FRAMES("f /a.js:1", "run /a.js:3", "run /a.js:4"));
	g_autoptr(profile_t) after = profile_with(FRAMES("f /a.js:2", "run /a.js:4"));
	const char *table = rendered(diff_view, after, (struct render_options){ .before = before });

	assert_contains(table, "33.3%   50.0%  run /a.js:4\n");
	assert_contains(table, "33.3%    0.0%  run /a.js:4 (before)\n");
}

static struct profile *profile_at_line(uint32_t start_line, uint32_t line)
{
	struct profile *profile = profile_with(FRAMES("placeholder"));
	struct function function = { .name = "a.B.run",
				     .file = "B.java",
				     .start_line = start_line };

	profile_set_lines(
		profile, 0,
		&(struct source_line){ .function = profile_add_function(profile, function),
				       .line = line },
		1);
	return profile;
}

TEST(lines_move_with_their_function)
{
	g_autoptr(profile_t) before = profile_at_line(10, 12);
	g_autoptr(profile_t) after = profile_at_line(7, 9);

	assert_contains(rendered(diff_view, after,
				 (struct render_options){ .before = before, .split = SPLIT_LINE }),
			"100.0%  100.0%  a.B.run [B.java:9]\n");
}
