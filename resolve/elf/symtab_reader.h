/* Reads the entries of an ELF symbol table, a part at a time. */
#pragma once

#include "resolve/elf/elf_file.h"

typedef void entry_visitor(const GElf_Sym *symbol, void *context);

/* Visits those that are defined and have a name, which are at most symbol_table_count. */
void symbol_table_visit(const struct elf_file *file, const GElf_Shdr *table, entry_visitor *visit,
			void *context);
size_t symbol_table_count(const struct elf_file *file, const GElf_Shdr *table);

bool symbol_is_code(const struct elf_file *file, const GElf_Sym *symbol);

/* Reads an entry of a 64-bit file's SHT_DYNSYM table, and returns its name or NULL. */
char *elf_dynamic_symbol(const struct elf_file *file, uint64_t index, Elf64_Sym *symbol);
