/* The sorted table in .eh_frame_hdr, which says where functions start even in a stripped file. */
#pragma once

#include "resolve/elf/elf_file.h"

/* This is the one encoding that linkers write. */
struct frame_table_header {
	uint8_t version;
	uint8_t frames_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t frames;
	uint32_t count;
};

struct frame_table_entry {
	int32_t start;
	int32_t fde;
};

/* Returns false if the file has no table, or one in another encoding. */
bool frame_table_read_header(const struct elf_file *file, struct frame_table_header *header);

/* Returns the start of the function that has unwind information for this address, or 0. */
uint64_t frame_table_function(const struct elf_file *file, uint64_t address, uint64_t *size);

static inline uint64_t frame_table_function_start(const struct elf_file *file, uint64_t address)
{
	return frame_table_function(file, address, &(uint64_t){ 0 });
}
