#include "resolve/elf/eh_frame_hdr.h"

#include <dwarf.h>

struct fde_header {
	uint32_t length;
	uint32_t cie;
	int32_t start;
	uint32_t size;
};

static bool read_exactly(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	return elf_file_read(file, address, buffer, size) == size;
}

bool frame_table_read_header(const struct elf_file *file, struct frame_table_header *header)
{
	return file->frame_table_address &&
	       read_exactly(file, file->frame_table_address, header, sizeof(*header)) &&
	       header->version == 1 &&
	       header->frames_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
	       header->count_encoding == DW_EH_PE_udata4 &&
	       header->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

uint64_t frame_table_function(const struct elf_file *file, uint64_t address, uint64_t *size)
{
	uint64_t base = file->frame_table_address;
	struct frame_table_header header;
	struct frame_table_entry below = { 0 };
	struct fde_header fde;

	if (!frame_table_read_header(file, &header))
		return 0;
	for (uint32_t low = 0, high = header.count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		struct frame_table_entry entry;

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

	if (!below.fde || !read_exactly(file, base + (uint64_t)below.fde, &fde, sizeof(fde)))
		return 0;
	*size = fde.size;
	return address - start < fde.size ? start : 0;
}
