#include "user/capture/kernel_symbols.h"

#define SMALLEST_PAGE_SIZE 4096

/* A line is "ADDRESS TYPE NAME", and perhaps a tab and the module. */
static void add_line(GArray *symbols, char *line)
{
	char *rest;
	struct kernel_symbol symbol = { .address = g_ascii_strtoull(line, &rest, 16) };

	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;
	symbol.type = rest[1];
	rest += 3;
	symbol.name = strsep(&rest, "\t");
	symbol.module = rest ? rest : "";
	g_array_append_val(symbols, symbol);
}

struct kernel_symbols kernel_symbols_read(const char *path)
{
	struct kernel_symbols symbols = {
		.sorted = g_array_new(FALSE, FALSE, sizeof(struct kernel_symbol)),
		.read_at = clock_now(CLOCK_MONOTONIC),
	};

	g_file_get_contents(path, &symbols.text, NULL, NULL);
	for (char *rest = symbols.text; rest;)
		add_line(symbols.sorted, strsep(&rest, "\n"));
	g_array_sort(symbols.sorted, compare_leading_u64);
	return symbols;
}

void kernel_symbols_clear(struct kernel_symbols *symbols)
{
	g_clear_pointer(&symbols->sorted, g_array_unref);
	g_clear_pointer(&symbols->text, g_free);
}

static const struct kernel_symbol *symbol_at(const struct kernel_symbols *symbols, size_t index)
{
	return &g_array_index(symbols->sorted, struct kernel_symbol, index);
}

const struct kernel_symbol *kernel_symbol_named(const struct kernel_symbols *symbols,
						const char *name)
{
	for (guint i = 0; i < symbols->sorted->len; i++) {
		if (!*symbol_at(symbols, i)->module &&
		    g_str_equal(symbol_at(symbols, i)->name, name))
			return symbol_at(symbols, i);
	}
	return NULL;
}

/* Other code may since have been loaded after a module's last symbol, and after any BPF program. */
uint64_t kernel_symbol_end(const struct kernel_symbols *symbols, const struct kernel_symbol *symbol)
{
	size_t index = count_at_or_below(symbols->sorted->data, symbols->sorted->len,
					 sizeof(*symbol), symbol->address);
	uint64_t page_end = (symbol->address | (SMALLEST_PAGE_SIZE - 1)) + 1;

	if (index == symbols->sorted->len)
		return page_end;

	const struct kernel_symbol *next = symbol_at(symbols, index);

	if (g_str_equal(next->module, symbol->module) && !g_str_equal(symbol->module, "[bpf]"))
		return next->address;
	return MIN(next->address, page_end);
}

const struct kernel_symbol *kernel_function_at(const struct kernel_symbols *symbols,
					       uint64_t address)
{
	const struct kernel_symbol *symbol = last_in_array_at_or_below(symbols->sorted, address);

	/* Of several names, the kernel itself gives the first. */
	while (symbol && symbol > symbol_at(symbols, 0) && symbol[-1].address == symbol->address)
		symbol--;
	if (!symbol || !strchr("tTwW", symbol->type) ||
	    address >= kernel_symbol_end(symbols, symbol))
		return NULL;
	return symbol;
}
