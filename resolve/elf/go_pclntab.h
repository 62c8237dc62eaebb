/* Reads the pclntab, the function table of Go 1.18 and later, which stripping leaves in place. */
#pragma once

#include "resolve/elf/elf_file.h"

struct go_function {
	uint64_t start;
	uint64_t size;
	const char *name;
	const char *file; /* this and the rest are of the address that was asked for */
	uint32_t line;
	int32_t frame_size; /* below the return address; negative if unknown */
	bool is_assembly;
	bool is_outermost;
	bool switches_stacks;
};

struct go_table;

/* Returns NULL if the file has none. */
struct go_table *go_table_load(const struct elf_file *file);
void go_table_free(struct go_table *table);

/* The strings last as long as the table. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *found);

bool go_table_find_assembly(const struct go_table *table, const char *name,
			    struct go_function *found);

bool elf_is_go_program(const struct elf_file *file);
