#include "tests/unit/resolve/tables.h"

TEST(symbols_belong_to_the_graph_above_them)
{
	g_autoptr(code_table_t) table = table_of("500 early\n"
						 "\"first graph\"\r\n"
						 "0x1000 operator new\r\n"
						 "\"empty\"\n"
						 "\"second\"\n"
						 "\t2A00\tlast");

	code_table_take_unfinished_line(table);
	ck_assert_str_eq(code_at(table, 0x500)->graph, "<unidentified>");
	ck_assert_str_eq(name_at(table, 0x1000), "operator new");
	ck_assert_str_eq(code_at(table, 0x1000)->graph, "first graph");
	ck_assert_str_eq(name_at(table, 0x2a00), "last");
	ck_assert_str_eq(code_at(table, 0x2a00)->graph, "second");
}

TEST(a_symbol_reaches_less_than_2_gib)
{
	g_autoptr(code_table_t) table = table_of("\"g\"\n1000 low\nffffffffffff0000 high\n");

	ck_assert_str_eq(name_at(table, 0xfff), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0x1000 + 2 * GIB - 1), "low");
	ck_assert_str_eq(name_at(table, 0x1000 + 2 * GIB), NO_ENTRY);
	ck_assert_str_eq(name_at(table, 0xffffffffffff1234), "high");
}

TEST(malformed_lines_are_skipped)
{
	g_autoptr(code_table_t) table =
		table_of("\"g\"\n2000\nxyz name\n\"open\n\"\n\n1000 good\n");

	ck_assert_uint_eq(code_table_status(table)->skipped, 4);
	ck_assert_str_eq(name_at(table, 0x2000), "good");
	ck_assert_str_eq(code_at(table, 0x2000)->graph, "g");
}

TEST(a_long_name_is_cut)
{
	g_autofree char *blanks = repeated(" ", 4 * CODE_TABLE_MAX_NAME);
	g_autofree char *text = g_strconcat("\"g\"\n1000 wide", blanks, "apart\n", NULL);
	g_autoptr(code_table_t) table = table_of(text);

	ck_assert_str_eq(name_at(table, 0x1000), "wide");
}

TEST(the_nearest_symbol_wins_in_any_order_of_lines)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(code_table_t) table = table_of("\"g\"\n0 at_zero\n");
	uint64_t starts[200] = { 0 };

	for (size_t count = 1; count < G_N_ELEMENTS(starts); count++) {
		starts[count] = random_below(random, 1000) * 256 * MIB;

		g_autofree char *line = g_strdup_printf("%lx symbol_%zu\n", starts[count], count);

		table_append(table, line);
		for (int query = 0; query < 20; query++) {
			uint64_t address = random_below(random, 2000) * 128 * MIB;
			uint64_t nearest = 0;

			for (size_t i = 0; i <= count; i++)
				nearest = starts[i] <= address ? MAX(nearest, starts[i]) : nearest;
			require(address - nearest < 2 * GIB
					? code_at(table, address)->start == nearest
					: !strcmp(name_at(table, address), NO_ENTRY),
				"wrong symbol at %#lx", address);
		}
	}
}
