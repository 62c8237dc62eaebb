#include "tests/unit/resolve/tables.h"

TEST(numbers_come_in_every_style)
{
	g_autoptr(code_table_t) table =
		table_of("0x00007f0000001000 0x0000000000000040 int demo.A.f(int, long)\n"
			 "0x7f0000002000 40 b  c\n"
			 "7f0000003000 40 40\n"
			 "ffffffffff600000 ffff top\n");

	ck_assert_str_eq(name_at(table, 0x7f0000000fff), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0x7f0000001000), "int demo.A.f(int, long)");
	ck_assert_str_eq(name_at(table, 0x7f000000203f), "b  c");
	ck_assert_str_eq(name_at(table, 0x7f0000002040), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0x7f0000003000), "40");
	ck_assert_str_eq(name_at(table, 0xffffffffff60fffe), "top");
}

TEST(an_edited_file_reads_like_the_clean_one)
{
	static const char *const texts[] = {
		"1a00 4f one two\n2b00 40 last\n",
		"1a00 4f one two\r\n2b00 40 last\r\n",
		"1a00 4f one two\r2b00 40 last\r",
		"\357\273\2771a00 4f one two\n2b00 40 last\n",
		"1a00\t4f\tone two\t\n\t2b00 \t 40  last \n",
		"\n\n1a00 4f one two\n \t\r\n\n2b00 40 last\n\n",
		"0X1A00 4F one two\n2B00 0X40 last\n",
		"1a00 4f one two\n2b00 40 last",
		"\357\273\2771A00\t4F\tone two\r\n\r\n2B00\t40\tlast",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(code_table_t) table = table_of(texts[i]);

		code_table_take_unfinished_line(table);
		ck_assert_str_eq(name_at(table, 0x1a00), "one two");
		ck_assert_uint_eq(code_at(table, 0x1a00)->size, 0x4f);
		ck_assert_str_eq(name_at(table, 0x2b3f), "last");
		ck_assert_uint_eq(code_table_status(table)->entries, 2);
		ck_assert_uint_eq(code_table_status(table)->skipped, 0);
	}
}

TEST(a_line_cut_at_any_byte_waits_for_its_end)
{
	static const char text[] = "1000 40 alpha\n2000 40 beta\n";

	for (size_t cut = 0; cut < strlen(text); cut++) {
		g_autoptr(code_table_t) table = table_of_bytes(text, cut);

		ck_assert_str_eq(name_at(table, 0x1000),
				 cut > strcspn(text, "\n") ? "alpha" : NO_ENTRY);
		ck_assert_str_eq(name_at(table, 0x2000), NO_ENTRY);
		table_append(table, text + cut);
		ck_assert_str_eq(name_at(table, 0x1000), "alpha");
		ck_assert_str_eq(name_at(table, 0x2000), "beta");
		ck_assert_uint_eq(code_at(table, 0x2000)->size, 0x40);
		ck_assert_uint_eq(code_table_status(table)->generation, 0);
		ck_assert_uint_eq(code_table_status(table)->skipped, 0);
	}
}

TEST(bad_lines_are_skipped_and_counted)
{
	static const char *const lines[] = {
		"two three\n",
		"3000\n",
		"3000 40\n",
		"3000 0 empty\n",
		"3000 4g junk\n",
		"3000 -1 negative\n",
		"0x 40 bare\n",
		"3000 100000000 huge\n",
		"ffffffffffffffff 40 overflow\n",
		"10000000000003000 40 too_many_digits\n",
		"\xff\xff \x80 bytes\n",
	};
	g_autoptr(code_table_t) table = table_of("1000 40 RegExp:one\n");

	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		table_append(table, lines[i]);
		ck_assert_uint_eq(code_table_status(table)->skipped, i + 1);
	}
	table_append(table, "2000 40 good\n");
	ck_assert_str_eq(name_at(table, 0x2000), "good");
	ck_assert_uint_eq(code_table_status(table)->entries, 2);
}

TEST(a_line_counts_from_its_end_on_and_only_for_its_bytes)
{
	g_autoptr(code_table_t) table = table_of("1000 100 old\n");
	uint64_t first = code_table_status(table)->size;
	struct jit_code *code;

	table_append(table, "1040 40 new\n");

	uint64_t second = code_table_status(table)->size;

	ck_assert_str_eq(name_when(table, 0x1050, 0), "old");
	ck_assert_str_eq(name_when(table, 0x1050, second - 1), "old");
	ck_assert_str_eq(name_when(table, 0x1050, second), "new");
	ck_assert_str_eq(name_when(table, 0x1080, second), "old");
	ck_assert_int_eq(code_table_find(table, 0x1050, first, second, &code),
			 CODE_MATCH_AMBIGUOUS);
	ck_assert_ptr_null(code);
}

TEST(a_long_name_is_cut)
{
	g_autofree char *letters = repeated("x", MIB);
	g_autofree char *blanks = repeated(" ", 4 * CODE_TABLE_MAX_NAME);
	g_autofree char *text = g_strconcat("1000 40 ", letters, "\n2000 40 wide", blanks,
					    "apart\n3000 40 good\n", NULL);
	g_autoptr(code_table_t) table = table_of(text);

	ck_assert_uint_eq(strspn(name_at(table, 0x1000), "x"), CODE_TABLE_MAX_NAME);
	ck_assert_str_eq(name_at(table, 0x2000), "wide");
	ck_assert_str_eq(name_at(table, 0x3000), "good");
}

TEST(the_hole_that_a_truncation_leaves_is_passed_over)
{
	g_autoptr(code_table_t) table = table_of("");

	overwrite(code_table_fd(table), 100 * KIB, "1000 40 after\n", 14);
	table_refresh(table);
	ck_assert_str_eq(name_at(table, 0x1000), "after");
}

TEST_ROUNDS(a_line_with_very_wide_columns_is_skipped, 2)
{
	g_autofree char *line = g_strdup_printf("1000 %0*d name\n", 249 + round, 40);
	g_autoptr(code_table_t) table = table_of("2000 40 good\n");

	table_append(table, line);
	ck_assert_uint_eq(code_table_status(table)->skipped, round);
}

TEST(leading_zeroes_do_not_make_a_number_too_long)
{
	g_autoptr(code_table_t) table = table_of("00000000000000000001000 40 padded\n");

	ck_assert_str_eq(name_at(table, 0x1000), "padded");
}
