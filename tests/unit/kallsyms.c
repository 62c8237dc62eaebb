#include "resolve/kallsyms.h"
#include "tests/unit/unit.h"

static struct kallsyms *load(const char *text)
{
	autoclose int fd = text_file(text);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	return kallsyms_load(path);
}

TEST(a_function_reaches_to_the_next_symbol)
{
	struct kallsyms *symbols = load("ffffffffc0001000 t in_module\t[ext4]\n"
					"0000000000001000 A per_cpu_thing\n"
					"ffffffff81000000 T first\n"
					"ffffffff810000f0 T __pfx_second\n"
					"ffffffff81000100 W second\n"
					"not a line\n"
					"ffffffff81000180 t\n"
					"ffffffff81000200 D data\n");

	ck_assert(!kallsyms_is_empty(symbols));
	ck_assert_uint_eq(kallsyms_base(symbols), 0xffffffff81000000);
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffff80ffffff), NULL);
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffff810000ff), "first");
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffff81000100), "second");
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffff810001ff), "second");
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffff81000200), NULL);
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffffc0001010), "in_module");
	/* Code that was loaded later does not get the last symbol's name. */
	ck_assert_pstr_eq(kallsyms_find(symbols, 0xffffffffc0101000), NULL);
	kallsyms_free(symbols);
}

TEST(hidden_addresses_and_missing_files_name_nothing)
{
	struct kallsyms *tables[] = {
		load("0000000000000000 T first\n0000000000000000 t second\n"),
		load(""),
		kallsyms_load("/dev/null/absent"),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		ck_assert(kallsyms_is_empty(tables[i]));
		ck_assert_pstr_eq(kallsyms_find(tables[i], 0), NULL);
		ck_assert_pstr_eq(kallsyms_find(tables[i], 0xffffffff81000000), NULL);
		kallsyms_free(tables[i]);
	}
}
