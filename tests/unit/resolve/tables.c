#include "tests/unit/resolve/tables.h"

struct code_table *table_of_bytes(const void *bytes, size_t size)
{
	struct code_table *table = code_table_new(memory_file(bytes, size), TABLE_BY_CONTENT);

	table_refresh(table);
	return table;
}

struct code_table *table_of(const char *text)
{
	return table_of_bytes(text, strlen(text));
}

void table_refresh(struct code_table *table)
{
	code_table_refresh(table, UINT64_MAX);
}

void table_append(struct code_table *table, const char *text)
{
	append_text(code_table_fd(table), text);
	table_refresh(table);
}

struct jit_code *code_at(struct code_table *table, uint64_t address)
{
	struct jit_code *code;

	code_table_find(table, address, CODE_TABLE_NEWEST, CODE_TABLE_NEWEST, &code);
	require(code, "nothing at %#lx", address);
	return code;
}

const char *name_when(struct code_table *table, uint64_t address, uint64_t moment)
{
	struct jit_code *code;

	if (code_table_find(table, address, moment, moment, &code) == CODE_MATCH_AMBIGUOUS)
		return AMBIGUOUS;
	return code ? code->name : NO_ENTRY;
}

const char *name_at(struct code_table *table, uint64_t address)
{
	return name_when(table, address, CODE_TABLE_NEWEST);
}
