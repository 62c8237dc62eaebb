/* The kernel's function names. */
#pragma once

#include "resolve/base.h"

struct kallsyms;

/* Never NULL: a missing file, or one with its addresses hidden, gives an empty table. */
struct kallsyms *kallsyms_load(const char *path);
void kallsyms_free(struct kallsyms *symbols);
bool kallsyms_is_empty(const struct kallsyms *symbols);

/* NULL if no function holds the address. */
const char *kallsyms_find(const struct kallsyms *symbols, uint64_t address);

/* The lowest function's address. Offsets from it do not give away where the kernel was loaded. */
uint64_t kallsyms_base(const struct kallsyms *symbols);
