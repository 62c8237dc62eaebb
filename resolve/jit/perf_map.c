/* Perf maps have lines of "START SIZE name". A line's order is the offset of its end. */
#include "resolve/base/text_lines.h"
#include "resolve/jit/table_reader.h"

#define MAX_COLUMNS_WIDTH 256

struct map_line {
	uint64_t start;
	uint64_t size;
	const char *name;
	size_t name_length;
};

static inline bool parse_line(struct text_line line, struct map_line *parsed)
{
	const char *start = line.start;

	if (!text_line_take_hex(&line, &parsed->start) || !text_line_take_hex(&line, &parsed->size))
		return false;
	parsed->name = line.start;
	parsed->name_length = text_line_cut_length(line, CODE_TABLE_MAX_NAME);
	return parsed->name_length && line.start - start < MAX_COLUMNS_WIDTH;
}

bool perf_map_is_line(const char *line, const char *end)
{
	struct map_line parsed;

	return parse_line((struct text_line){ .start = line, .end = end }, &parsed);
}

static uint64_t parse_lines(struct table_file *file, const char *bytes, size_t size)
{
	struct text_lines lines = text_lines_of(bytes, size);
	uint64_t offset = file->status.consumed;
	struct text_line line;
	struct map_line parsed;

	while (text_lines_next(&lines, &line)) {
		if (parse_line(line, &parsed))
			table_file_add(file, parsed.start, parsed.size,
				       offset + (uint64_t)(lines.position - bytes),
				       offset + (uint64_t)(line.start - bytes),
				       code_name_hash(parsed.name, parsed.name_length));
		else if (line.start != line.end)
			file->status.skipped++;
	}
	return (uint64_t)(lines.position - bytes);
}

static bool describe(struct table_file *file, const struct code_entry *entry, struct jit_code *code)
{
	char buffer[MAX_COLUMNS_WIDTH + 2 * CODE_TABLE_MAX_NAME];
	struct map_line parsed;

	if (!parse_line(text_line_read(file->fd, entry->record, buffer, sizeof(buffer)), &parsed) ||
	    parsed.start != entry->start ||
	    code_name_hash(parsed.name, parsed.name_length) != entry->name_hash)
		return false;
	code->name = g_strndup(parsed.name, parsed.name_length);
	return true;
}

const struct table_reader perf_map_reader = {
	.parse = parse_lines,
	.describe = describe,
	.is_text = true,
};
