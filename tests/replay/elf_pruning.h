/* Cuts an ELF file down to what the samples of a fixture can need. */
#pragma once

#include "tests/replay/fixture.h"

struct extent {
	uint64_t offset;
	uint64_t size;
};

struct code_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
};

/*
 * Keeps the headers, and the blocks that were read. The symbol, hash and unwind tables stay
 * readable as a whole, but describe only the code that some word in a sample points to.
 */
void add_pruned_elf(struct fixture *fixture, const char *path, const GArray *reads,
		    const GArray *mappings);
