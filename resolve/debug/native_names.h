/* Names an address in an ELF file from the tables in that file itself. */
#pragma once

#include "resolve/elf/eh_frame.h"
#include "resolve/elf/go_pclntab.h"
#include "resolve/elf/symbols_by_address.h"

struct native_names;

/* Nothing is parsed until the first look-up. The file must outlive the result. */
struct native_names *native_names_new(const struct elf_file *file);
void native_names_free(struct native_names *names);

/* Returns NULL if the file has none. */
const struct go_table *native_names_go_table(struct native_names *names);

/* It keeps the blocks that it has read, until it is dropped. */
struct eh_frame *native_names_eh_frame(struct native_names *names);
void native_names_drop_eh_frame(struct native_names *names);

/* Gives the bounds of the function whose unwind information covers the address, or zeroes. */
struct native_symbol native_names_bounds(struct native_names *names, uint64_t address);

/*
 * found->name is NULL if nothing names the address. found->start is then that of the function, if
 * its unwind information tells, and else 0.
 */
void native_names_find(struct native_names *names, uint64_t address, struct native_symbol *found);

/* Returns false unless the address is in a function of a Go program. */
bool native_names_find_go(struct native_names *names, uint64_t address, struct go_function *found);

/* Returns the demangled name, or "library.so+0x1234" for a symbol that has none. */
char *native_display_name(const struct native_symbol *symbol, const char *module, uint64_t address);
