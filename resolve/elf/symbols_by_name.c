#include "resolve/elf/symbols_by_name.h"

#include "resolve/elf/symtab_reader.h"

#define NAMES_PER_READ (128 * KIB)
/* Linkers put a handful into each. */
#define MAX_CHAIN_LENGTH 1024

/* The symbols are chained by the part of the string table that their names start in. */
struct name_search {
	const struct elf_file *file;
	enum symbol_kinds kinds;
	GElf_Sym *symbols;
	uint32_t *next; /* like the firsts, a symbol's number + 1 */
	uint32_t *firsts;
	uint32_t count;
	uint64_t names_size;
	const char *const *prefixes;
	bool may_be_second[UINT8_MAX + 1]; /* most names start with the same character */
};

struct hash_header {
	uint32_t bucket_count;
	uint32_t first_symbol;
	uint32_t filter_words;
	uint32_t filter_shift;
};

struct export_search {
	const char *const *names;
	size_t first;
};

static void chain_symbol(const GElf_Sym *symbol, void *context)
{
	struct name_search *search = context;

	if (symbol->st_name >= search->names_size ||
	    !(search->kinds & (symbol_is_code(search->file, symbol) ? CODE_SYMBOLS : DATA_SYMBOLS)))
		return;

	uint32_t *first = &search->firsts[symbol->st_name / NAMES_PER_READ];

	search->symbols[search->count] = *symbol;
	search->next[search->count] = *first;
	*first = ++search->count;
}

static bool is_wanted(const struct name_search *search, const char *name)
{
	if (!name[0] || !search->may_be_second[(uint8_t)name[1]])
		return false;
	for (const char *const *prefix = search->prefixes; *prefix; prefix++) {
		if (*name == **prefix && !strncmp(name, *prefix, strlen(*prefix)))
			return strnlen(name, ELF_MAX_STRING_SIZE) < ELF_MAX_STRING_SIZE;
	}
	return false;
}

void elf_symbols_visit(const struct elf_file *file, uint32_t table_type, enum symbol_kinds kinds,
		       const char *const *prefixes, symbol_visitor *visit, void *context)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, table_type);
	const GElf_Shdr *names = table ? elf_file_section_at(file, table->sh_link) : NULL;

	if (!names || names->sh_size > ELF_MAX_SECTION_SIZE)
		return;

	size_t count = symbol_table_count(file, table);
	g_autofree GElf_Sym *symbols = g_new(GElf_Sym, count);
	g_autofree uint32_t *next = g_new(uint32_t, count);
	g_autofree uint32_t *firsts = g_new0(uint32_t, names->sh_size / NAMES_PER_READ + 1);
	g_autofree char *part = g_malloc(NAMES_PER_READ + ELF_MAX_STRING_SIZE + 1);
	struct name_search search = {
		.file = file,
		.kinds = kinds,
		.symbols = symbols,
		.next = next,
		.firsts = firsts,
		.names_size = names->sh_size,
		.prefixes = prefixes,
	};

	for (; *prefixes; prefixes++)
		search.may_be_second[(uint8_t)(*prefixes)[1]] = true;
	symbol_table_visit(file, table, chain_symbol, &search);
	for (uint64_t start = 0; start < names->sh_size; start += NAMES_PER_READ) {
		size_t size = MIN(NAMES_PER_READ + ELF_MAX_STRING_SIZE, names->sh_size - start);
		uint32_t link = firsts[start / NAMES_PER_READ];

		if (link && !read_at(file->fd, names->sh_offset + start, part, size))
			return;
		for (part[size] = '\0'; link; link = next[link - 1]) {
			const char *name = part + (symbols[link - 1].st_name - start);

			if (is_wanted(&search, name))
				visit(name, &symbols[link - 1], context);
		}
	}
}

static bool is_defined_as(const struct elf_file *file, uint64_t index, const char *name)
{
	Elf64_Sym symbol;
	g_autofree char *found = elf_dynamic_symbol(file, index, &symbol);

	return found && !strcmp(found, name) && symbol.st_shndx != SHN_UNDEF;
}

static bool is_in_hash_table(const struct elf_file *file, const GElf_Shdr *table,
			     const struct hash_header *header, const char *name)
{
	uint64_t buckets =
		table->sh_offset + sizeof(*header) + header->filter_words * sizeof(uint64_t);
	uint64_t chains = buckets + header->bucket_count * sizeof(uint32_t);
	uint32_t hash = (uint32_t)elf_gnu_hash(name);
	uint32_t first;
	uint32_t link = 0;

	if (!read_at(file->fd, buckets + hash % header->bucket_count * sizeof(first), &first,
		     sizeof(first)) ||
	    !first || first < header->first_symbol)
		return false;
	/* The lowest bit marks a chain's end. */
	for (uint64_t index = first; !(link & 1) && index - first < MAX_CHAIN_LENGTH; index++) {
		if (!read_at(file->fd, chains + (index - header->first_symbol) * sizeof(link),
			     &link, sizeof(link)))
			return false;
		if ((link | 1) == (hash | 1) && is_defined_as(file, index, name))
			return true;
	}
	return false;
}

static void note_export(const char *name, const GElf_Sym *symbol G_GNUC_UNUSED, void *context)
{
	struct export_search *search = context;

	for (size_t i = 0; i < search->first; i++) {
		if (!strcmp(name, search->names[i]))
			search->first = i;
	}
}

size_t elf_first_export(const struct elf_file *file, const char *const *names)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, SHT_GNU_HASH);
	struct export_search search = { names, g_strv_length((char **)names) };
	struct hash_header header;

	if (!table || !file->is_64_bit ||
	    !read_at(file->fd, table->sh_offset, &header, sizeof(header)) || !header.bucket_count) {
		elf_symbols_visit(file, SHT_DYNSYM, ANY_SYMBOL, names, note_export, &search);
		return search.first;
	}
	for (size_t i = 0; i < search.first; i++) {
		if (is_in_hash_table(file, table, &header, names[i]))
			return i;
	}
	return search.first;
}
