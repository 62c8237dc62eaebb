#include "tests/unit/profile/profiles.h"
#include "user/format/folded/folded.h"
#include "user/format/input_file.h"
#include "user/profile/columns.h"
#include "user/profile/narrowing.h"
#include "user/profile/sample_times.h"

#define SEED "tests/fuzz/seeds/cpuprofile.json"
#define FOLDED                                                                                     \
	"node;(anonymous) /a b.js:1 2500000\n"                                                     \
	"node;(anonymous) /a b.js:1;go node:fs:5:301 2500000\n"                                    \
	"node;(program) 1500000\n"

static GString *seed_with(const char *old, const char *new)
{
	g_autofree char *text = NULL;

	ck_assert(g_file_get_contents(SEED, &text, NULL, NULL));

	GString *file = g_string_new(text);

	ck_assert_uint_gt(g_string_replace(file, old, new, 0), 0);
	return file;
}

static const char *folded_or_error(const GString *file)
{
	g_autoptr(profile_t) profile = NULL;
	g_autoptr(GError) error = NULL;

	if (!input_parse((const uint8_t *)file->str, file->len, &profile, &error))
		return kept(error->message);
	ck_assert(profile_has_times(profile));
	profile_show_columns(profile);
	return rendered(folded_write, profile, (struct render_options){ 0 });
}

TEST(a_sample_lasts_until_the_next_and_idle_time_is_left_out)
{
	g_autoptr(GString) file = seed_with("\n", "\r\n");

	ck_assert_str_eq(folded_or_error(file), FOLDED);
	ck_assert_str_eq(folded_or_error(g_string_prepend(file, "\xef\xbb\xbf\n\t")), FOLDED);
}

TEST(garbage_collection_has_the_name_that_it_has_in_a_recording)
{
	g_autoptr(GString) file = seed_with("(program)", "(garbage collector)");
	g_autoptr(profile_t) profile = NULL;

	ck_assert(input_parse((const uint8_t *)file->str, file->len, &profile, NULL));

	g_autoptr(profile_t) own =
		profile_narrowed(profile, &(struct narrowing){ .is_own_only = true }, NULL);

	assert_contains(rendered(folded_write, own, (struct render_options){ 0 }),
			"node;[GC] 1500000\n");
}

TEST(a_bad_file_gets_its_cause)
{
	static const struct {
		const char *old;
		const char *new;
		const char *message;
	} cases[] = {
		{ "1000]}", "10", "cut short" },
		{ "1000]}", "1000]}{}", "goes on after" },
		{ "\"startTime\":", "\"startTime\"", "corrupt JSON" },
		{ "nodes", "other", "has not the nodes" },
		{ "\"id\":5", "\"id\":4", "node 5 has no" },
		{ "[4]", "[4,3]", "no tree" },
		{ "[4]", "[4,1]", "no tree" },
		{ "[4]", "[9]", "no tree" },
		{ "[2,3,5]", "[2,3]", "sample 5 has no node" },
		{ ",-500", "", "differ in length" },
		{ "-500", "-5000", "sample 3 has no node in the tree, or no time" },
		{ "9000", "900", "out of range" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) file = seed_with(cases[i].old, cases[i].new);

		assert_contains(folded_or_error(file), cases[i].message);
	}
}

TEST(too_many_values_are_refused)
{
	g_autofree char *values = repeated("{},", 3200000);
	g_autoptr(GString) file = seed_with("[4,3,", values);

	assert_contains(folded_or_error(file), "over the limit of 16 million");
}
