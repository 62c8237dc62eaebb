/* The sorted table in .eh_frame_hdr, which says where functions start even in a stripped file. */
#pragma once

#include "resolve/elf_file.h"

/* The start of the function that has unwind information for this address, or 0. */
uint64_t frame_table_function(const struct elf_file *file, uint64_t address, uint64_t *size);

static inline uint64_t frame_table_function_start(const struct elf_file *file, uint64_t address)
{
	return frame_table_function(file, address, &(uint64_t){ 0 });
}
