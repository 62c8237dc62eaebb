#include "resolve/kallsyms.h"

#include <stdio.h>

#include "resolve/text_lines.h"

/* Symbols have no sizes, and code loaded after the table was read has no symbols. */
#define MAX_FUNCTION_SIZE (64 * KIB)

struct kernel_symbol {
	uint64_t address;
	const char *name; /* NULL for data, which ends the function before it */
};

struct kallsyms {
	GArray *symbols;
	GStringChunk *names;
	uint64_t base;
};

static void add_line(struct kallsyms *table, const char *text)
{
	struct text_line line = { text, text + strcspn(text, "\t\n") };
	struct kernel_symbol symbol = { 0 };

	if (!text_line_take_hex(&line, &symbol.address) || !symbol.address ||
	    line.end - line.start < 3)
		return;

	const char *name = line.start + 2;

	/* Each function has a __pfx_ twin for its padding, which never runs. */
	if (g_str_has_prefix(name, "__pfx_"))
		return;
	if (strchr("tTwW", *line.start)) {
		symbol.name = g_string_chunk_insert_len(table->names, name, line.end - name);
		table->base = table->base ? MIN(table->base, symbol.address) : symbol.address;
	}
	g_array_append_val(table->symbols, symbol);
}

/* The kernel's own symbols, which are nearly all, come in order. Those of modules do not. */
static void sort_symbols(GArray *array)
{
	struct kernel_symbol *symbols = (void *)array->data;
	uint64_t lowest_stray = UINT64_MAX;
	size_t ordered = 1;

	while (ordered < array->len && symbols[ordered - 1].address <= symbols[ordered].address)
		ordered++;
	if (ordered >= array->len)
		return;
	for (size_t i = ordered; i < array->len; i++)
		lowest_stray = MIN(lowest_stray, symbols[i].address);

	size_t settled = count_at_or_below(symbols, ordered, sizeof(*symbols), lowest_stray);
	GArray *rest = g_array_new(FALSE, FALSE, sizeof(*symbols));

	/* Unlike qsort, this keeps the order of names that share an address. */
	g_array_append_vals(rest, symbols + settled, array->len - settled);
	g_array_sort(rest, compare_leading_u64);
	memcpy(symbols + settled, rest->data, rest->len * sizeof(*symbols));
	g_array_unref(rest);
}

struct kallsyms *kallsyms_load(const char *path)
{
	struct kallsyms *table = g_new0(struct kallsyms, 1);
	FILE *file = fopen(path, "re");
	char line[1024], buffer[16 * KIB];

	table->symbols = g_array_new(FALSE, FALSE, sizeof(struct kernel_symbol));
	table->names = g_string_chunk_new(64 * KIB);
	if (!file)
		return table;
	/* By default, a file in /proc is read 1 KiB at a time. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (fgets_unlocked(line, sizeof(line), file))
		add_line(table, line);
	fclose(file);
	sort_symbols(table->symbols);
	return table;
}

void kallsyms_free(struct kallsyms *table)
{
	if (!table)
		return;
	g_array_unref(table->symbols);
	g_string_chunk_free(table->names);
	g_free(table);
}

bool kallsyms_is_empty(const struct kallsyms *table)
{
	return !table->base;
}

uint64_t kallsyms_base(const struct kallsyms *table)
{
	return table->base;
}

const char *kallsyms_find(const struct kallsyms *table, uint64_t address)
{
	const struct kernel_symbol *symbols = (const void *)table->symbols->data;
	size_t count = count_at_or_below(symbols, table->symbols->len, sizeof(*symbols), address);

	if (!count || address - symbols[count - 1].address >= MAX_FUNCTION_SIZE)
		return NULL;
	return symbols[count - 1].name;
}
