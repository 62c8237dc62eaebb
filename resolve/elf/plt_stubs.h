/* Reads the code of one entry of a procedure linkage table (PLT). */
#pragma once

#include "resolve/elf/elf_file.h"

struct plt_stub {
	uint64_t start;
	uint64_t size;
	uint64_t slot; /* the address of the pointer that it jumps through, or 0 */
};

/* The address must be in the section. */
struct plt_stub plt_stub_at(const struct elf_file *file, const GElf_Shdr *section,
			    uint64_t address);
