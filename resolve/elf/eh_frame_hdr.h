/* The sorted table in .eh_frame_hdr, which says where functions start even in a stripped file. */
#pragma once

#include "resolve/elf/elf_file.h"

/* The one encoding that linkers write. */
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
	int32_t description;
};

/* How every entry of .eh_frame starts. */
struct frame_entry_header {
	uint32_t length;
	uint32_t common_part; /* how far back from this field it is; 0 in a common part itself */
};

/* False if the file has no table, or one in another encoding. */
bool frame_table_read_header(const struct elf_file *file, struct frame_table_header *header);

/* The start of the function that has unwind information for this address, or 0. */
uint64_t frame_table_function(const struct elf_file *file, uint64_t address, uint64_t *size);

static inline uint64_t frame_table_function_start(const struct elf_file *file, uint64_t address)
{
	return frame_table_function(file, address, &(uint64_t){ 0 });
}
