#include "resolve/elf_symbols.h"

#define SYMBOLS_PER_READ 1024
#define DIGIT_BITS 10
#define DIGITS (1U << DIGIT_BITS)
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
	GArray *functions;
};

typedef void entry_visitor(const GElf_Sym *symbol, void *context);

static GElf_Sym widened(const Elf32_Sym *symbol)
{
	return (GElf_Sym){
		.st_name = symbol->st_name,
		.st_info = symbol->st_info,
		.st_shndx = symbol->st_shndx,
		.st_value = symbol->st_value,
		.st_size = symbol->st_size,
	};
}

static void visit_entries(const struct elf_file *file, const GElf_Shdr *table, entry_visitor *visit,
			  void *context)
{
	size_t stride = file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t total = table->sh_size <= ELF_MAX_SECTION_SIZE ? table->sh_size / stride : 0;
	union {
		Elf32_Sym small[SYMBOLS_PER_READ];
		Elf64_Sym large[SYMBOLS_PER_READ];
	} chunk;

	for (size_t first = 0; first < total; first += SYMBOLS_PER_READ) {
		size_t count = MIN(total - first, SYMBOLS_PER_READ);

		if (!read_at(file->fd, table->sh_offset + first * stride, &chunk, count * stride))
			return;
		for (size_t i = 0; i < count; i++) {
			GElf_Sym symbol =
				file->is_64_bit ? chunk.large[i] : widened(&chunk.small[i]);

			if (symbol.st_shndx != SHN_UNDEF && symbol.st_name)
				visit(&symbol, context);
		}
	}
}

static bool is_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	unsigned int type = GELF_ST_TYPE(symbol->st_info);

	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	/* Assembly often leaves the type out. */
	return type == STT_NOTYPE && symbol->st_shndx < file->sections->len &&
	       (g_array_index(file->sections, struct elf_section, symbol->st_shndx)
			.header.sh_flags &
		SHF_EXECINSTR);
}

static void add_function(const GElf_Sym *symbol, void *context)
{
	struct elf_symbols *symbols = context;
	struct function_symbol function = {
		.start = symbol->st_value,
		.size = (uint32_t)MIN(symbol->st_size, UINT32_MAX),
		.name = symbol->st_name,
		.is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
	};

	if (is_code(symbols->file, symbol))
		g_array_append_val(symbols->functions, function);
}

/* A radix sort: comparing takes five times as long for the 100,000 functions of a runtime. */
static void sort_by_start(GArray *functions)
{
	struct function_symbol *from = (struct function_symbol *)functions->data;
	g_autofree struct function_symbol *spare = g_new(struct function_symbol, functions->len);
	struct function_symbol *to = spare;
	uint64_t all_bits = 0;

	for (guint i = 0; i < functions->len; i++)
		all_bits |= from[i].start;
	for (unsigned int shift = 0; shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
		uint32_t places[DIGITS + 1] = { 0 };
		struct function_symbol *emptied = from;

		for (guint i = 0; i < functions->len; i++)
			places[(from[i].start >> shift) % DIGITS + 1]++;
		for (size_t digit = 1; digit < DIGITS; digit++)
			places[digit] += places[digit - 1];
		for (guint i = 0; i < functions->len; i++)
			to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
		from = to;
		to = emptied;
	}
	if (functions->len && from == spare)
		memcpy(to, from, functions->len * sizeof(*from));
}

struct elf_symbols *elf_symbols_load(const struct elf_file *file, uint32_t table_type)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, table_type);

	if (!table)
		return NULL;

	struct elf_symbols *symbols = g_new(struct elf_symbols, 1);

	symbols->file = file;
	symbols->names = elf_file_section_at(file, table->sh_link);
	symbols->functions = g_array_new(FALSE, FALSE, sizeof(struct function_symbol));
	visit_entries(file, table, add_function, symbols);
	sort_by_start(symbols->functions);
	return symbols;
}

void elf_symbols_free(struct elf_symbols *symbols)
{
	if (!symbols)
		return;
	g_array_unref(symbols->functions);
	g_free(symbols);
}

/* Of several names for one function, people know the public, short one. Lower is better. */
static size_t obscurity(const struct function_symbol *function, const char *name)
{
	return (function->is_local * 256 + strspn(name, "_")) * 65536 + strlen(name);
}

bool elf_symbols_find(const struct elf_symbols *symbols, uint64_t address,
		      struct native_symbol *found)
{
	const struct function_symbol *functions = (const void *)symbols->functions->data;
	size_t count =
		count_at_or_below(functions, symbols->functions->len, sizeof(*functions), address);
	size_t best = SIZE_MAX;

	*found = (struct native_symbol){ 0 };
	for (size_t back = 1; back <= MIN(count, MAX_OVERLAPPING_SYMBOLS); back++) {
		const struct function_symbol *function = &functions[count - back];

		if (found->name && function->start != found->start)
			break;
		/* A symbol with no size names its own address only. */
		if (address - function->start >= MAX(function->size, 1))
			continue;

		g_autofree char *name =
			elf_file_read_string(symbols->file, symbols->names, function->name);

		if (!name)
			continue;
		name[strcspn(name + 1, "@") + 1] = '\0'; /* the symbol version */
		if (obscurity(function, name) >= best)
			continue;
		best = obscurity(function, name);
		g_free(found->name);
		*found = (struct native_symbol){ function->start, function->size,
						 g_steal_pointer(&name) };
	}
	return found->name;
}

struct name_search {
	const char *names;
	size_t names_size;
	const char *const *prefixes;
	symbol_visitor *visit;
	void *context;
	bool may_be_second[UINT8_MAX + 1]; /* most names start with the same character */
};

static void visit_if_matching(const GElf_Sym *symbol, void *context)
{
	const struct name_search *search = context;
	const char *name = search->names + MIN(symbol->st_name, search->names_size);

	if (!name[0] || !search->may_be_second[(uint8_t)name[1]])
		return;
	for (const char *const *prefix = search->prefixes; *prefix; prefix++) {
		if (*name == **prefix && !strncmp(name, *prefix, strlen(*prefix))) {
			search->visit(name, symbol, search->context);
			return;
		}
	}
}

void elf_symbols_visit(const struct elf_file *file, uint32_t table_type,
		       const char *const *prefixes, symbol_visitor *visit, void *context)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, table_type);
	const GElf_Shdr *section = table ? elf_file_section_at(file, table->sh_link) : NULL;
	g_autofree char *names = elf_file_read_section(file, section);

	if (!section || !names)
		return;

	struct name_search search = { names, section->sh_size, prefixes, visit, context, { 0 } };

	for (; *prefixes; prefixes++)
		search.may_be_second[(uint8_t)(*prefixes)[1]] = true;
	visit_entries(file, table, visit_if_matching, &search);
}
