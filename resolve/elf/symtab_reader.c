#include "resolve/elf/symtab_reader.h"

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

size_t symbol_table_count(const struct elf_file *file, const GElf_Shdr *table)
{
	uint64_t size = table->sh_size <= ELF_MAX_SECTION_SIZE ? table->sh_size : 0;

	return file->is_64_bit ? size / sizeof(Elf64_Sym) : size / sizeof(Elf32_Sym);
}

bool symtab_reader_next(struct symtab_reader *reader, GElf_Sym *symbol)
{
	const struct elf_file *file = reader->file;
	size_t stride = file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);

	for (size_t total = symbol_table_count(file, reader->table); reader->next < total;) {
		size_t i = reader->next % SYMBOLS_PER_READ;

		if (!i &&
		    !read_at(file->fd, reader->table->sh_offset + reader->next * stride,
			     &reader->chunk, MIN(total - reader->next, SYMBOLS_PER_READ) * stride))
			return false;
		reader->next++;
		*symbol =
			file->is_64_bit ? reader->chunk.large[i] : widened(&reader->chunk.small[i]);
		if (symbol->st_shndx != SHN_UNDEF && symbol->st_name)
			return true;
	}
	return false;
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
