#include "resolve/elf/symbols_by_address.h"

#include "resolve/elf/symtab_reader.h"

#define DIGIT_BITS 10
#define DIGITS (1U << DIGIT_BITS)
#define MAX_READ_NAMES 4096
#define MAX_OVERLAPPING_SYMBOLS 16

/* Names stay in the file: they are most of its symbols' size, and a profile needs few. */
struct function_symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name : 31;
	uint32_t is_local : 1;
};

struct elf_symbols {
	const struct elf_file *file;
	const GElf_Shdr *names;
	struct function_symbol *functions;
	size_t count;
	GHashTable *read_names; /* by offset: most functions are asked for at many addresses */
};

/* This radix sort takes a quarter of qsort's time on a runtime's 70,000 functions. */
static void sort_by_start(struct function_symbol *functions, size_t count)
{
	struct function_symbol *from = functions;
	g_autofree struct function_symbol *spare = g_new(struct function_symbol, count);
	struct function_symbol *to = spare;
	uint64_t all_bits = 0;

	for (size_t i = 0; i < count; i++)
		all_bits |= from[i].start;
	for (unsigned int shift = 0; shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
		uint32_t places[DIGITS + 1] = { 0 };
		struct function_symbol *emptied = from;

		for (size_t i = 0; i < count; i++)
			places[(from[i].start >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
		from = to;
		to = emptied;
	}
	if (count && from == spare)
		memcpy(to, from, count * sizeof(*from));
}

struct elf_symbols *elf_symbols_load(const struct elf_file *file, uint32_t table_type)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, table_type);

	if (!table)
		return NULL;

	struct elf_symbols *symbols = g_new0(struct elf_symbols, 1);
	struct symtab_reader reader = { .file = file, .table = table };

	symbols->file = file;
	symbols->names = elf_file_section_at(file, table->sh_link);
	symbols->functions = g_new(struct function_symbol, symbol_table_count(file, table));
	symbols->read_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (GElf_Sym symbol; symtab_reader_next(&reader, &symbol);) {
		if (symbol_is_code(file, &symbol))
			symbols->functions[symbols->count++] = (struct function_symbol){
				.start = symbol.st_value,
				.size = (uint32_t)MIN(symbol.st_size, UINT32_MAX),
				.name = symbol.st_name,
				.is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
			};
	}
	sort_by_start(symbols->functions, symbols->count);
	return symbols;
}

void elf_symbols_free(struct elf_symbols *symbols)
{
	if (!symbols)
		return;
	g_free(symbols->functions);
	g_hash_table_unref(symbols->read_names);
	g_free(symbols);
}

/* Of several names for one function, people know the public, short one. Lower is better. */
static size_t obscurity(const struct function_symbol *function, const char *name)
{
	return (function->is_local * 256 + strspn(name, "_")) * 65536 + strlen(name);
}

/* Without its version. Valid until the next call. */
static const char *name_at(const struct elf_symbols *symbols, uint32_t offset)
{
	char *name = g_hash_table_lookup(symbols->read_names, GUINT_TO_POINTER(offset));

	if (name || !(name = elf_file_read_string(symbols->file, symbols->names, offset)))
		return name;
	name[strcspn(name + 1, "@") + 1] = '\0';
	if (g_hash_table_size(symbols->read_names) >= MAX_READ_NAMES)
		g_hash_table_remove_all(symbols->read_names);
	g_hash_table_insert(symbols->read_names, GUINT_TO_POINTER(offset), name);
	return name;
}

bool elf_symbols_find(const struct elf_symbols *symbols, uint64_t address,
		      struct native_symbol *found)
{
	const struct function_symbol *functions = symbols->functions;
	size_t count = count_at_or_below(functions, symbols->count, sizeof(*functions), address);
	size_t best = SIZE_MAX;

	*found = (struct native_symbol){ 0 };
	for (size_t back = 1; back <= MIN(count, MAX_OVERLAPPING_SYMBOLS); back++) {
		const struct function_symbol *function = &functions[count - back];

		if (found->name && function->start != found->start)
			break;
		/* A symbol with no size names its own address only. */
		if (address - function->start >= MAX(function->size, 1))
			continue;

		const char *name = name_at(symbols, function->name);

		/* On arm64, $x and $d only mark where code and data start. */
		if (!name || (*name == '$' && !function->size) || obscurity(function, name) >= best)
			continue;
		best = obscurity(function, name);
		g_free(found->name);
		*found = (struct native_symbol){ .start = function->start,
						 .size = function->size,
						 .name = g_strdup(name) };
	}
	return found->name;
}
