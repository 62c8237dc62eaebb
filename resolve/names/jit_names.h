/* Takes apart the names that runtimes write into their tables. */
#pragma once

#include "resolve/jit/jit_code.h"
#include "resolve/names/tiers.h"

/* A name of no known runtime stays as written. */
struct jit_name jit_name_parse(const char *raw);

/* "function file:line", the form for languages whose function names are not unique. */
char *jit_name_with_place(const char *function, const char *file, uint32_t line);

/* These parse a code's name only once. */
const struct jit_name *jit_name_of(struct jit_code *code);
const struct tier *jit_name_tier(struct jit_code *code);

/* With dots for slashes, and without the parts of a hidden class's name that differ by run. */
char *java_stable_name(const char *name);

/* Returns what a table calls the code of an ELF symbol, if it is a runtime's builtin, or NULL. */
char *jit_name_of_symbol(const char *symbol);
