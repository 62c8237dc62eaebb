/* Reads the entries of an ELF symbol table, a part at a time. */
#pragma once

#include "resolve/elf/elf_file.h"

#define SYMBOLS_PER_READ 1024

/* The caller sets the file and the table. */
struct symtab_reader {
	const struct elf_file *file;
	const GElf_Shdr *table;
	size_t next;
	union {
		Elf32_Sym small[SYMBOLS_PER_READ];
		Elf64_Sym large[SYMBOLS_PER_READ];
	} chunk;
};

/* Gives the next symbol that is defined and has a name. There are at most symbol_table_count. */
bool symtab_reader_next(struct symtab_reader *reader, GElf_Sym *symbol);
size_t symbol_table_count(const struct elf_file *file, const GElf_Shdr *table);

bool symbol_is_code(const struct elf_file *file, const GElf_Sym *symbol);

/* Reads an entry of a 64-bit file's SHT_DYNSYM table, and returns its name or NULL. */
char *elf_dynamic_symbol(const struct elf_file *file, uint64_t index, Elf64_Sym *symbol);
