#include "resolve/frame_table.h"

#include <dwarf.h>

/* The one encoding that linkers write. */
struct table_header {
	uint8_t version;
	uint8_t frames_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t frames;
	uint32_t count;
};

struct table_entry {
	int32_t start;
	int32_t description;
};

struct description_header {
	uint32_t length;
	uint32_t common_part;
	int32_t start;
	uint32_t size;
};

static bool read_exactly(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	return elf_file_read(file, address, buffer, size) == size;
}

uint64_t frame_table_function(const struct elf_file *file, uint64_t address, uint64_t *size)
{
	uint64_t base = file->frame_table_address;
	struct table_header header;
	struct table_entry below = { 0 };
	struct description_header description;

	if (!base || !read_exactly(file, base, &header, sizeof(header)) ||
	    header.count_encoding != DW_EH_PE_udata4 ||
	    header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	for (uint32_t low = 0, high = header.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		struct table_entry entry;

		if (!read_exactly(file, base + sizeof(header) + middle * sizeof(entry), &entry,
				  sizeof(entry)))
			return 0;
		if (base + (uint64_t)entry.start <= address) {
			below = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}

	uint64_t start = base + (uint64_t)below.start;

	if (!below.description || !read_exactly(file, base + (uint64_t)below.description,
						&description, sizeof(description)))
		return 0;
	*size = description.size;
	return address - start < description.size ? start : 0;
}
