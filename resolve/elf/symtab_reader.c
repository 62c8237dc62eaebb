#include "resolve/elf/symtab_reader.h"

#define SYMBOLS_PER_READ 1024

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

static size_t entry_size(const struct elf_file *file)
{
	return file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

size_t symbol_table_count(const struct elf_file *file, const GElf_Shdr *table)
{
	return table->sh_size <= ELF_MAX_SECTION_SIZE ? table->sh_size / entry_size(file) : 0;
}

void symbol_table_visit(const struct elf_file *file, const GElf_Shdr *table, entry_visitor *visit,
			void *context)
{
	size_t stride = entry_size(file);
	size_t total = symbol_table_count(file, table);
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

bool symbol_is_code(const struct elf_file *file, const GElf_Sym *symbol)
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

char *elf_dynamic_symbol(const struct elf_file *file, uint64_t index, Elf64_Sym *symbol)
{
	const GElf_Shdr *table = elf_file_section_of_type(file, SHT_DYNSYM);

	if (!table || index >= table->sh_size / sizeof(*symbol) ||
	    !read_at(file->fd, table->sh_offset + index * sizeof(*symbol), symbol, sizeof(*symbol)))
		return NULL;
	return elf_file_read_string(file, elf_file_section_at(file, table->sh_link),
				    symbol->st_name);
}
