#include <unistd.h>

#include "tests/unit/resolve/tables.h"

#define LINES 10000
#define LINE_LENGTH 24

/* Line N is at address N * 0x100, and the file is longer than one read. */
static struct code_table *long_map(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < LINES; i++)
		g_string_append_printf(text, "%08x 40 name_%06d\n", i * 0x100, i);
	return code_table_new(text_file(text->str), TABLE_PERF_MAP);
}

static void rename_line(struct code_table *table, uint64_t line)
{
	overwrite(code_table_fd(table), line * LINE_LENGTH + strlen("00000000 40 "), "anew", 4);
}

static void rewrite(struct code_table *table, const char *text)
{
	ck_assert_int_eq(ftruncate(code_table_fd(table), 0), 0);
	overwrite(code_table_fd(table), 0, text, strlen(text));
	table_refresh(table);
}

static void touch(struct code_table *table)
{
	overwrite(code_table_fd(table), 0, "", 0);
	table_refresh(table);
}

TEST(formats_are_told_by_content)
{
	static const struct {
		const char *text;
		enum table_format format;
	} files[] = {
		{ "", TABLE_BY_CONTENT },
		{ "not a table\n", TABLE_BY_CONTENT },
		{ "1000 40", TABLE_BY_CONTENT },
		{ "1000 40 f\n", TABLE_PERF_MAP },
		{ "# a comment\n1000 40 f\n", TABLE_PERF_MAP },
		{ "1000 40 RegExp:a\n\"b\"\n2000 40 g\n", TABLE_PERF_MAP },
		{ "\"graph\"\n", TABLE_ORC },
		{ "0x1000 f\n2000 add\n", TABLE_ORC },
		{ "\"graph\"\n1000 add (int)\n2000 f (int)\n", TABLE_ORC },
		{ "DTiJ", TABLE_JITDUMP },
		{ "JiTD", TABLE_JITDUMP },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autoptr(code_table_t) table = table_of(files[i].text);

		require(code_table_status(table)->format == files[i].format, "wrong format for %s",
			files[i].text);
	}
}

TEST(utf16_is_refused_with_a_reason)
{
	g_autoptr(code_table_t) little = table_of_bytes("\377\3761\0 \0001\0 \0f\0\n\0", 14);
	g_autoptr(code_table_t) big = table_of_bytes("\376\377\0001\0 \0001\0 \0f\0\n", 14);

	assert_contains(code_table_status(little)->problem, "UTF-16");
	assert_contains(code_table_status(big)->problem, "UTF-16");
}

TEST(a_rewrite_of_any_length_starts_a_generation)
{
	static const char *const texts[] = { "1000 4 new\n", "1000 40 new\n3000 40 c\n",
					     "1000 40 new\n3000 40 c\n4000 40 d\n" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(code_table_t) table = table_of("1000 40 old\n2000 40 b\n");

		ck_assert_str_eq(name_at(table, 0x1000), "old");
		rewrite(table, texts[i]);
		ck_assert_uint_eq(code_table_status(table)->generation, 1);
		ck_assert_str_eq(name_at(table, 0x1000), "new");
		ck_assert_str_eq(name_at(table, 0x2000), NO_ENTRY);
	}
}

TEST(a_change_far_from_both_ends_is_noticed)
{
	g_autoptr(code_table_t) table = long_map();

	table_refresh(table);
	ck_assert_str_eq(name_at(table, 5000 * 0x100), "name_005000");
	rename_line(table, 5000);
	table_refresh(table);
	ck_assert_str_eq(name_at(table, 5000 * 0x100), "anew_005000");
}

TEST(a_line_that_changed_after_it_was_read_gives_no_name)
{
	g_autoptr(code_table_t) table = long_map();

	table_refresh(table);
	rename_line(table, 5000);
	append_text(code_table_fd(table), "ffff0000 40 more\n");
	ck_assert_str_eq(name_at(table, 5000 * 0x100), AMBIGUOUS);
	table_refresh(table);
	ck_assert_str_eq(name_at(table, 5000 * 0x100), "anew_005000");
}

TEST(an_append_or_a_new_time_is_no_rewrite)
{
	g_autoptr(code_table_t) table = table_of("1000 40 a\n");
	uint64_t id = code_at(table, 0x1000)->id;

	touch(table);
	table_append(table, "2000 40 b\n");
	touch(table);
	ck_assert_uint_eq(code_table_status(table)->generation, 0);
	ck_assert_uint_eq(code_at(table, 0x1000)->id, id);
}

TEST(skipped_contents_stay_out_while_the_file_grows)
{
	g_autoptr(code_table_t) table =
		code_table_new(text_file("1000 40 stale\n"), TABLE_PERF_MAP);

	code_table_skip_contents(table, UINT64_MAX);
	table_append(table, "2000 40 fresh\n");
	touch(table);
	ck_assert_str_eq(name_at(table, 0x1000), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0x2000), "fresh");
}

TEST(what_follows_the_skipped_length_is_read)
{
	g_autoptr(code_table_t) table = long_map();

	code_table_skip_contents(table, LINE_LENGTH);
	touch(table);
	touch(table);
	ck_assert_str_eq(name_at(table, 0), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0x100), "name_000001");
}

TEST(skipped_contents_count_once_they_are_written_again)
{
	g_autoptr(code_table_t) table = code_table_new(text_file("1000 40 same\n"), TABLE_PERF_MAP);

	code_table_skip_contents(table, UINT64_MAX);
	table_refresh(table);
	ck_assert_str_eq(name_at(table, 0x1000), NO_ENTRY);
	rewrite(table, "1000 40 same\n");
	ck_assert_str_eq(name_at(table, 0x1000), "same");
}

TEST(an_unfinished_line_is_taken_back_if_it_goes_on)
{
	g_autoptr(code_table_t) table = table_of("1000 40 be");

	code_table_take_unfinished_line(table);
	ck_assert_str_eq(name_at(table, 0x1000), "be");
	table_append(table, "ta\n");
	ck_assert_str_eq(name_at(table, 0x1000), "beta");
	ck_assert_uint_eq(code_table_status(table)->entries, 1);
}

TEST(a_budget_spreads_the_reading)
{
	g_autoptr(code_table_t) table = long_map();
	const struct table_status *status = code_table_status(table);

	code_table_refresh(table, 1);
	ck_assert(status->behind);
	ck_assert_uint_lt(status->entries, LINES);
	while (status->behind)
		code_table_refresh(table, 1);
	ck_assert_uint_eq(status->entries, LINES);
	ck_assert_uint_eq(status->consumed, LINES * LINE_LENGTH);
	ck_assert_str_eq(name_at(table, (LINES - 1) * 0x100), "name_009999");
}

TEST(limits_stop_the_reading_and_keep_what_was_read)
{
	static const struct {
		uint64_t size;
		const char *problem;
	} files[] = {
		{ 2 * CODE_TABLE_MAX_LINE, "over 16 MiB" },
		{ CODE_TABLE_MAX_BYTES + 1, "over 64 GiB" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autoptr(code_table_t) table = table_of("1000 40 kept\n");

		ck_assert_int_eq(ftruncate(code_table_fd(table), (off_t)files[i].size), 0);
		table_refresh(table);
		assert_contains(code_table_status(table)->problem, files[i].problem);
		ck_assert_str_eq(name_at(table, 0x1000), "kept");
		rewrite(table, "1000 40 cured\n");
		ck_assert_str_eq(name_at(table, 0x1000), "cured");
	}
}
