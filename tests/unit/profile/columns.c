/* Which names get a column. */
#include "user/profile/columns.h"
#include "resolve/names/jit_names.h"
#include "tests/unit/profile/profiles.h"
#include "user/profile/merge.h"

static uint32_t add_listed(struct profile *profile, const char *raw)
{
	struct jit_name name = jit_name_parse(raw);
	uint32_t number = profile_add_function(
		profile, (struct function){ name.function, raw, name.file, name.line });

	jit_name_clear(&name);
	return number;
}

TEST(a_column_is_shown_only_where_it_is_needed)
{
	static const char *const names[][2] = {
		{ "JS:~e /a.js:1:10", "e /a.js:1:10" },
		{ "JS:*e /a.js:1:10", "e /a.js:1:10" },
		{ "JS:~e /a.js:1:50", "e /a.js:1:50" },
		{ "JS:~t /a.js:1:70", "t /a.js:1" },
		{ "JS:*t /a.js:1:70", "t /a.js:1" },
		{ "JS:~e /a.js:2:10", "e /a.js:2" },
		{ "JS:~far /a.js:1:201", "far /a.js:1:201" },
		{ "Ion: e (/b.js:3:4)", "e /b.js:3:4" },
		{ "Ion: e (/b.js:3:9)", "e /b.js:3:9" },
		{ "[JIT] go@/a.rb:700", "go /a.rb:700" },
	};
	g_autoptr(profile_t) profile = cpu_profile_new();

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		add_listed(profile, names[i][0]);
	profile_show_columns(profile);
	profile_show_columns(profile);
	for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++)
		ck_assert_str_eq(profile_function(profile, i)->name, names[i][1]);
}

TEST(functions_from_two_files_stay_apart)
{
	g_autoptr(profile_t) first = cpu_profile_new();
	g_autoptr(profile_t) second = cpu_profile_new();

	add_listed(first, "JS:~e /a.js:1:10");
	add_listed(second, "JS:~e /a.js:1:50");
	ck_assert(profile_merge(first, second, NULL));
	profile_show_columns(first);
	ck_assert_str_eq(profile_function(first, 0)->name, "e /a.js:1:10");
	ck_assert_str_eq(profile_function(first, 1)->name, "e /a.js:1:50");
}
