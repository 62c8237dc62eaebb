/* Names the stubs through which a file calls into others. */
#pragma once

#include "resolve/elf/symbols_by_address.h"

#define PLT_SUFFIX "@plt"

struct plt_names;

struct plt_names *plt_names_new(const struct elf_file *file);
void plt_names_free(struct plt_names *names);

/*
 * False if the address is in no stub. found->name is "name@plt", or NULL if the stub leads to an
 * ifunc in the same file; *resolver is then that ifunc's address.
 */
bool plt_names_find(struct plt_names *names, uint64_t address, struct native_symbol *found,
		    uint64_t *resolver);
