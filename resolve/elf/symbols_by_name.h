/* Finds an ELF file's symbols by name. */
#pragma once

#include "resolve/elf/elf_file.h"

enum symbol_kinds {
	CODE_SYMBOLS = 1,
	DATA_SYMBOLS = 2,
	ANY_SYMBOL = CODE_SYMBOLS | DATA_SYMBOLS,
};

typedef void symbol_visitor(const char *name, const GElf_Sym *symbol, void *context);

/* Visits the defined symbols of a table whose names start with one of the NULL-ended prefixes. */
void elf_symbols_visit(const struct elf_file *file, uint32_t table_type, enum symbol_kinds kinds,
		       const char *const *prefixes, symbol_visitor *visit, void *context);

/* Returns the index of the first of the NULL-ended names that it exports, or that of the NULL. */
size_t elf_first_export(const struct elf_file *file, const char *const *names);
