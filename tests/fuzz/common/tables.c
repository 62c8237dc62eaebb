#include "tests/fuzz/common/tables.h"

#include <unistd.h>

#include "resolve/base/text_lines.h"

static void look_up(struct code_table *table, uint64_t address, uint64_t earliest, uint64_t latest)
{
	struct jit_code *code;

	code_table_find(table, address, earliest, latest, &code);
	if (!code)
		return;
	require(address - code->start < code->size);
	require(strlen(code->name) <= CODE_TABLE_MAX_NAME);
	require(!code->bytes || g_bytes_get_size(code->bytes) == code->size);
	touch(code->graph);

	const struct jit_line *line = jit_code_line(code, address - code->start);

	touch(line ? line->file : NULL);
}

static void look_around(struct code_table *table, uint64_t address)
{
	uint64_t newest = code_table_status(table)->newest_order;

	look_up(table, address, CODE_TABLE_NEWEST, CODE_TABLE_NEWEST);
	look_up(table, address + 9, newest / 2, newest / 2);
	look_up(table, address - 1, 0, newest);
}

static void look_up_all(struct code_table *table, const uint8_t *bytes, size_t size)
{
	struct text_lines lines = text_lines_of((const char *)bytes, size);
	struct text_line line;
	uint64_t address;

	if (code_table_status(table)->format == TABLE_JITDUMP) {
		for (size_t i = 0; i + sizeof(address) <= size; i++) {
			memcpy(&address, bytes + i, sizeof(address));
			look_up(table, address, i % 2 ? CODE_TABLE_NEWEST : i, CODE_TABLE_NEWEST);
		}
		return;
	}
	while (text_lines_next(&lines, &line)) {
		if (text_line_take_hex(&line, &address))
			look_around(table, address);
	}
}

void fuzz_table(const uint8_t *bytes, size_t size, enum table_format format)
{
	size_t half = size / 2;
	struct code_table *table =
		code_table_new(memory_file(bytes, half), size % 2 ? format : TABLE_BY_CONTENT);
	const struct table_status *status = code_table_status(table);

	code_table_refresh(table, UINT64_MAX);
	require(write(code_table_fd(table), bytes + half, size - half) == (ssize_t)(size - half));
	code_table_refresh(table, UINT64_MAX);
	code_table_take_unfinished_line(table);
	require(!status->generation);
	code_table_forget(table, status->newest_order / 2);
	look_up_all(table, bytes, size);
	code_table_free(table);
}
