/* Each row is a table that CPython wrote, and the offsets and lines that it reads from it itself.
 */
#include "tests/unit/unit.h"
#include "user/runtime/cpython/line_table.h"

static const struct {
	unsigned int minor;
	const char *table;
	const char *starts;
} rows[] = {
	{ 9, "0001087f004a080102010a020e01", "0:2 8:203 16:204 18:205 28:207 42:208" },
	{ 10, "0801007f084a02010a010c020401", "0:2 8:203 16:204 18:205 28:207 40:208" },
	{ 11,
	  "8000d80809884189058041f05206000e0ff000040512f0000405128801f002030912d80c0d901189468841e0101188418841f8900188418845884588458845d80b0c8048",
	  "0:1 2:2 12:203 20:204 22:205 32:207 38:0 40:207 52:208" },
	{ 15,
	  "8100d8080988418d058041f45206000e0f8801f002030912d80c0d8d468841e010118a41f109000e0ff00a000c0d8048f8f0030011128941fa",
	  "0:1 4:2 22:203 34:204 36:205 52:207 60:203 64:208 68:0 70:207 76:0" },
};

static GByteArray *from_hex(const char *text)
{
	GByteArray *bytes = g_byte_array_new();

	for (; *text; text += 2) {
		guint8 byte = (guint8)(g_ascii_xdigit_value(text[0]) * 16 +
				       g_ascii_xdigit_value(text[1]));

		g_byte_array_append(bytes, &byte, 1);
	}
	return bytes;
}

TEST_ROUNDS(each_format_gives_the_lines_that_python_does, G_N_ELEMENTS(rows))
{
	g_autoptr(GByteArray) table = from_hex(rows[round].table);
	g_autoptr(GArray) lines = cpython_decode_lines(
		rows[round].minor, (struct bytes){ .data = table->data, .size = table->len }, 1);
	struct function_table *functions = function_table_new();
	struct interpreted_function *function = function_table_add(
		functions, 1,
		&(struct function_facts){ .name = "f",
					  .lines = (const struct line_start *)lines->data,
					  .line_count = lines->len });
	g_auto(GStrv) starts = g_strsplit_set(rows[round].starts, " :", -1);

	for (char **start = starts; *start; start += 2) {
		uint64_t offset = g_ascii_strtoull(start[0], NULL, 10);

		ck_assert_uint_eq(function_line_at(function, offset),
				  g_ascii_strtoull(start[1], NULL, 10));
		if (offset)
			ck_assert_uint_eq(function_line_at(function, offset - 2),
					  g_ascii_strtoull(start[-1], NULL, 10));
	}
	function_table_free(functions);
}
