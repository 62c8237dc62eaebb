/* Names an address in an ELF file from the best of the sources that the file has. */
#pragma once

#include "resolve/elf_symbols.h"

struct native_names;

/* Nothing is parsed until the first look-up. The file must outlive the result. */
struct native_names *native_names_new(const struct elf_file *file);
void native_names_free(struct native_names *names);

/*
 * found->name is NULL if nothing names the address. found->start is then that of the function, if
 * its unwind information tells, and else 0.
 */
void native_names_find(struct native_names *names, uint64_t address, struct native_symbol *found);
