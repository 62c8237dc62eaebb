/* For the tests of code_table and its three formats. */
#pragma once

#include "resolve/jit/code_table.h"
#include "tests/unit/unit.h"

#define AMBIGUOUS "(ambiguous)"
#define NO_ENTRY "(none)"

typedef struct code_table code_table_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(code_table_t, code_table_free)

/* A table, of the format that its content shows, that has read all of the bytes. */
struct code_table *table_of_bytes(const void *bytes, size_t size);
struct code_table *table_of(const char *text);

void table_refresh(struct code_table *table);
void table_append(struct code_table *table, const char *text);

/* The newest entry that covers the address. There has to be one. */
struct jit_code *code_at(struct code_table *table, uint64_t address);

/* The entry's name, NO_ENTRY or AMBIGUOUS. */
const char *name_when(struct code_table *table, uint64_t address, uint64_t moment);
const char *name_at(struct code_table *table, uint64_t address);
