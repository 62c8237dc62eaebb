/* A compiler moves a function's rarely run code away from it. Stripping leaves that part unnamed.
 */
#pragma once

#include "user/unwind/frame.h"

#define MAX_FUNCTION_PARTS 4

struct function_parts {
	size_t count;
	struct function_part {
		uint64_t start; /* in the file */
		uint64_t size;
	} parts[MAX_FUNCTION_PARTS];
};

/* Sets parts[i] for each of the NULL-ended names that the table defines, as code or as data. */
void function_parts_of_symbols(const struct elf_file *elf, uint32_t table_type,
			       const char *const *names, struct function_part *parts);

/* Returns the function with the other code that it jumps to while its frame is in place. */
struct function_parts function_parts_find(struct mapped_file *file, uint64_t start, uint64_t size);

bool function_parts_contain(const struct function_parts *parts, uint64_t file_address);
