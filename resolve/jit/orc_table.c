/*
 * LLVM ORC symbol tables: a line "graph name", then lines of "ADDRESS name". A symbol has no size,
 * so it reaches to the next one up, whichever line that is on.
 */
#include "resolve/base/text_lines.h"
#include "resolve/jit/table_reader.h"

#define MAX_DISTANCE (2 * GIB)
#define LINE_BUFFER_SIZE (2 * CODE_TABLE_MAX_NAME)

struct orc_table {
	GTree *addresses;
	GArray *graph_offsets;
};

static bool is_graph(struct text_line line)
{
	return line.end - line.start >= 2 && line.start[0] == '"' && line.end[-1] == '"';
}

static bool take_address(struct text_line *line, uint64_t *address)
{
	return text_line_take_hex(line, address) && line->start < line->end;
}

bool orc_table_is_line(const char *line, const char *end)
{
	struct text_line text = { .start = line, .end = end };
	uint64_t address;

	return is_graph(text) || take_address(&text, &address);
}

static size_t name_length(struct text_line name)
{
	return text_line_cut_length(name, CODE_TABLE_MAX_NAME);
}

static int compare_addresses(const void *left, const void *right)
{
	return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

/* A symbol hides the tail of those below it by being newer; only the next one up must bound it. */
static void add_symbol(struct table_file *file, uint64_t address, struct text_line name,
		       uint64_t record)
{
	struct orc_table *table = file->reader_state;
	GTreeNode *above = g_tree_upper_bound(table->addresses, GSIZE_TO_POINTER(address));
	uint64_t end = above ? GPOINTER_TO_SIZE(g_tree_node_key(above)) : UINT64_MAX;

	g_tree_insert(table->addresses, GSIZE_TO_POINTER(address), NULL);
	table_file_add(file, address, MIN(end - address, MAX_DISTANCE), 0, record,
		       code_name_hash(name.start, name_length(name)));
}

static uint64_t parse_lines(struct table_file *file, const char *bytes, size_t size)
{
	struct text_lines lines = text_lines_of(bytes, size);
	struct orc_table *table = file->reader_state;
	struct text_line line;
	uint64_t address;

	if (!table) {
		file->reader_state = table = g_new(struct orc_table, 1);
		table->addresses = g_tree_new(compare_addresses);
		table->graph_offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	}
	while (!file->status.problem && text_lines_next(&lines, &line)) {
		uint64_t record = file->status.consumed + (uint64_t)(line.start - bytes);

		if (line.start == line.end)
			continue;
		if (is_graph(line))
			g_array_append_val(table->graph_offsets, record);
		else if (take_address(&line, &address))
			add_symbol(file, address, line, record);
		else
			file->status.skipped++;
	}
	return (uint64_t)(lines.position - bytes);
}

static char *read_graph(const struct table_file *file, uint64_t record)
{
	const GArray *offsets = ((const struct orc_table *)file->reader_state)->graph_offsets;
	size_t count = count_at_or_below(offsets->data, offsets->len, sizeof(uint64_t), record);
	char buffer[LINE_BUFFER_SIZE];

	if (count) {
		struct text_line line =
			text_line_read(file->fd, g_array_index(offsets, uint64_t, count - 1),
				       buffer, sizeof(buffer));

		if (is_graph(line))
			return g_strndup(line.start + 1, (size_t)(line.end - line.start) - 2);
	}
	return g_strdup("<unidentified>");
}

static bool describe(struct table_file *file, const struct code_entry *entry, struct jit_code *code)
{
	char buffer[LINE_BUFFER_SIZE];
	struct text_line line = text_line_read(file->fd, entry->record, buffer, sizeof(buffer));
	uint64_t address;

	if (!take_address(&line, &address) || address != entry->start ||
	    code_name_hash(line.start, name_length(line)) != entry->name_hash)
		return false;
	code->name = g_strndup(line.start, name_length(line));
	code->graph = read_graph(file, entry->record);
	return true;
}

static void free_state(void *state)
{
	struct orc_table *table = state;

	g_tree_unref(table->addresses);
	g_array_unref(table->graph_offsets);
	g_free(table);
}

const struct table_reader orc_table_reader = {
	.parse = parse_lines,
	.describe = describe,
	.free_state = free_state,
	.is_text = true,
};
