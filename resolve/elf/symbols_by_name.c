#include "resolve/elf/symbols_by_name.h"

#include "resolve/elf/symtab_reader.h"

struct export_search {
	const char *const *names;
	size_t first;
};

static bool is_wanted(const char *const *prefixes, const char *name)
{
	for (const char *const *prefix = prefixes; *prefix; prefix++) {
		if (*name == **prefix && !strncmp(name, *prefix, strlen(*prefix)))
			return strnlen(name, ELF_MAX_STRING_SIZE) < ELF_MAX_STRING_SIZE;
	}
	return false;
}

void elf_symbols_visit(const struct elf_file *file, uint32_t table_type, enum symbol_kinds kinds,
		       const char *const *prefixes, symbol_visitor *visit, void *context)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, table_type);
	const GElf_Shdr *section = table ? elf_file_section_at(file, table->sh_link) : NULL;
	g_autofree char *names = elf_file_read_section(file, section);
	struct symtab_reader reader = { .file = file, .table = table };

	for (GElf_Sym symbol; section && names && symtab_reader_next(&reader, &symbol);) {
		if ((kinds & (symbol_is_code(file, &symbol) ? CODE_SYMBOLS : DATA_SYMBOLS)) &&
		    symbol.st_name < section->sh_size &&
		    is_wanted(prefixes, names + symbol.st_name))
			visit(names + symbol.st_name, &symbol, context);
	}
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
	struct export_search search = { .names = names, .first = g_strv_length((char **)names) };

	elf_symbols_visit(file, SHT_DYNSYM, ANY_SYMBOL, names, note_export, &search);
	return search.first;
}
