/* The functions of one ELF symbol table, by address. */
#pragma once

#include "resolve/elf/elf_file.h"

struct native_symbol {
	uint64_t start;
	uint64_t size;
	char *name; /* as the file has it; the caller frees it */
};

struct elf_symbols;

/* Returns the functions of the SHT_SYMTAB or SHT_DYNSYM table, or NULL if there is none. */
struct elf_symbols *elf_symbols_load(const struct elf_file *file, uint32_t table_type);
void elf_symbols_free(struct elf_symbols *symbols);
bool elf_symbols_find(const struct elf_symbols *symbols, uint64_t address,
		      struct native_symbol *found);
