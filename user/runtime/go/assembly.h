/* The functions of Go's runtime that are written in assembly show its layout. */
#pragma once

#include "resolve/elf/go_pclntab.h"
#include "user/unwind/frame.h"

/* Copies the function's first bytes and returns how many, or 0 if the file has no such function. */
static inline size_t go_read_assembly(struct mapped_file *file, const char *name, uint64_t *start,
				      void *bytes, size_t size)
{
	const struct go_table *table = native_names_go_table(file->names);
	struct go_function function;

	if (!table || !go_table_find_assembly(table, name, &function))
		return 0;
	*start = function.start;
	return elf_file_read(file->elf, function.start, bytes, MIN(function.size, size));
}
