#include "resolve/elf/eh_frame.h"

#include <dwarf.h>

#define BLOCK_SIZE (4 * KIB)
#define MAX_AUGMENTATION_LENGTH 8
#define ENCODING_SIZE_MASK 0x07
#define ENCODING_BASE_MASK 0xf0
#define TABLE_ROW_SIZE (2 * sizeof(int32_t))

/* The start of .eh_frame_hdr. */
struct table_header {
	uint8_t format[4];
	int32_t frames;
	uint32_t count;
};

/* The version, and the one choice of encodings that linkers make. */
static const uint8_t table_format[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };

struct section {
	GElf_Shdr header;
	const struct elf_file *file; /* NULL if all the bytes are in memory */
	uint8_t *bytes;
	bool *block_was_read;
};

struct indexed_fde {
	uint64_t start;
	uint64_t offset;
};

struct eh_frame {
	struct section entries;
	struct section table; /* the sorted rows of .eh_frame_hdr */
	uint64_t table_base;
	GArray *index; /* of struct indexed_fde; NULL if there is a table */
};

static struct section section_new(const struct elf_file *file, GElf_Shdr header)
{
	if (header.sh_size > MIN(file->size, ELF_MAX_SECTION_SIZE))
		header.sh_size = 0;
	return (struct section){ .header = header,
				 .file = file,
				 .bytes = g_malloc(header.sh_size),
				 .block_was_read = g_new0(bool, header.sh_size / BLOCK_SIZE + 1) };
}

/* The reader has failed already if the part cannot be read. */
static struct byte_reader read_part(struct section *section, uint64_t offset, uint64_t size)
{
	uint64_t end = section->header.sh_size;

	if (offset > end || size > end - offset)
		return (struct byte_reader){ .failed = true };
	for (uint64_t at = offset & ~(BLOCK_SIZE - 1); section->file && at < offset + size;
	     at += BLOCK_SIZE) {
		if (section->block_was_read[at / BLOCK_SIZE])
			continue;
		if (!read_at(section->file->fd, section->header.sh_offset + at, section->bytes + at,
			     MIN(BLOCK_SIZE, end - at)) ||
		    !elf_file_is_unchanged(section->file))
			return (struct byte_reader){ .failed = true };
		section->block_was_read[at / BLOCK_SIZE] = true;
	}
	return (struct byte_reader){ .bytes = section->bytes,
				     .size = offset + size,
				     .position = offset };
}

/* Returns what follows the length of a CIE or an FDE. */
static struct byte_reader read_entry(struct eh_frame *eh_frame, uint64_t offset)
{
	struct byte_reader length = read_part(&eh_frame->entries, offset, sizeof(uint32_t));

	return length.failed ? length
			     : read_part(&eh_frame->entries, length.size, byte_reader_u32(&length));
}

static uint64_t read_encoded(struct byte_reader *reader, uint8_t encoding)
{
	static const uint8_t sizes[ENCODING_SIZE_MASK + 1] = { [DW_EH_PE_absptr] = 8,
							       [DW_EH_PE_udata2] = 2,
							       [DW_EH_PE_udata4] = 4,
							       [DW_EH_PE_udata8] = 8 };
	size_t size = sizes[encoding & ENCODING_SIZE_MASK];

	reader->failed |= !size || encoding == DW_EH_PE_aligned;
	return encoding & DW_EH_PE_signed ? (uint64_t)byte_reader_signed(reader, size)
					  : byte_reader_unsigned(reader, size);
}

uint64_t fde_read_address(const struct fde *fde, struct byte_reader *reader)
{
	uint8_t base = fde->cie.address_encoding & ENCODING_BASE_MASK;
	uint64_t here = fde->section_address + reader->position;

	reader->failed |= base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel;
	return (base == DW_EH_PE_pcrel ? here : 0) +
	       read_encoded(reader, fde->cie.address_encoding);
}

/* Each letter of the augmentation string after "z" announces a flag or a field. */
static void read_augmentation(struct byte_reader *entry, const char *letters, struct cie *cie)
{
	uint64_t size = byte_reader_leb128(entry);
	struct byte_reader data = { .bytes = byte_reader_take(entry, size), .size = size };

	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = byte_reader_u8(&data);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else if (*letters == 'P') /* The personality routine only serves exceptions. */
			read_encoded(&data, byte_reader_u8(&data));
		else if (*letters == 'L') /* So does the language-specific data. */
			byte_reader_u8(&data);
		else
			data.failed = true;
	}
	entry->failed |= data.failed;
}

static bool parse_cie(struct byte_reader entry, struct cie *cie)
{
	uint32_t id = byte_reader_u32(&entry);
	uint8_t version = byte_reader_u8(&entry);
	const char *letters = byte_reader_string(&entry);

	*cie = (struct cie){ .has_augmentation_data = *letters == 'z' };
	if (id || (*letters && *letters != 'z') || strlen(letters) > MAX_AUGMENTATION_LENGTH)
		return false;
	if (version == 4) /* This version adds the sizes of an address and of a segment. */
		byte_reader_take(&entry, 2);
	cie->code_alignment = byte_reader_leb128(&entry);
	cie->data_alignment = byte_reader_sleb128(&entry);
	cie->return_column = version == 1 ? byte_reader_u8(&entry) : byte_reader_leb128(&entry);
	if (cie->has_augmentation_data)
		read_augmentation(&entry, letters + 1, cie);
	cie->instructions = entry;
	return !entry.failed && (version == 1 || version == 3 || version == 4);
}

static bool parse_fde(struct eh_frame *eh_frame, struct byte_reader entry, struct fde *fde)
{
	uint64_t here = entry.position;
	uint32_t distance_to_cie = byte_reader_u32(&entry);

	if (!distance_to_cie || !parse_cie(read_entry(eh_frame, here - distance_to_cie), &fde->cie))
		return false;
	fde->section_address = eh_frame->entries.header.sh_addr;
	fde->start = fde_read_address(fde, &entry);
	fde->size = read_encoded(&entry, fde->cie.address_encoding);
	if (fde->cie.has_augmentation_data)
		byte_reader_take(&entry, byte_reader_leb128(&entry));
	fde->instructions = entry;
	return !entry.failed;
}

/* The search ends at the first bad FDE, since the section's size may be only an upper bound. */
static GArray *index_entries(struct eh_frame *eh_frame)
{
	GArray *index = g_array_new(FALSE, FALSE, sizeof(struct indexed_fde));
	struct byte_reader entry;
	struct fde fde;

	for (uint64_t offset = 0; !(entry = read_entry(eh_frame, offset)).failed;
	     offset = entry.size) {
		struct byte_reader id = entry;

		/* This skips CIEs, and the end marks that linkers can leave in the middle. */
		if (!byte_reader_u32(&id))
			continue;
		if (!parse_fde(eh_frame, entry, &fde))
			break;
		if (fde.size)
			g_array_append_vals(
				index,
				&(struct indexed_fde){ .start = fde.start, .offset = offset }, 1);
	}
	g_array_sort(index, compare_leading_u64);
	return index;
}

struct eh_frame *eh_frame_of_file(const struct elf_file *file)
{
	struct eh_frame *eh_frame = g_new0(struct eh_frame, 1);
	const GElf_Shdr *named = elf_file_section(file, ".eh_frame");
	GElf_Shdr entries = named ? *named : (GElf_Shdr){ 0 };
	GElf_Shdr table = { 0 };
	struct table_header header;

	eh_frame->table_base = file->frame_table_address;
	if (eh_frame->table_base &&
	    elf_file_read(file, eh_frame->table_base, &header, sizeof(header)) == sizeof(header) &&
	    !memcmp(header.format, table_format, sizeof(table_format))) {
		uint64_t start =
			eh_frame->table_base + sizeof(header.format) + (uint64_t)header.frames;

		if (!named)
			entries = elf_file_rest_of_segment(file, start);
		/* A tool that rewrites a file can leave a table that is about other entries. */
		if (entries.sh_addr == start)
			table = elf_file_rest_of_segment(file,
							 eh_frame->table_base + sizeof(header));
		table.sh_size = MIN(table.sh_size, header.count * TABLE_ROW_SIZE);
	}
	eh_frame->entries = section_new(file, entries);
	eh_frame->table = section_new(file, table);
	if (!table.sh_size)
		eh_frame->index = index_entries(eh_frame);
	return eh_frame;
}

struct eh_frame *eh_frame_of_bytes(const void *bytes, size_t size, uint64_t address)
{
	struct eh_frame *eh_frame = g_new0(struct eh_frame, 1);

	eh_frame->entries = (struct section){ .header = { .sh_addr = address, .sh_size = size },
					      .bytes = g_memdup2(bytes, size) };
	eh_frame->index = index_entries(eh_frame);
	return eh_frame;
}

void eh_frame_free(struct eh_frame *eh_frame)
{
	g_free(eh_frame->entries.bytes);
	g_free(eh_frame->entries.block_was_read);
	g_free(eh_frame->table.bytes);
	g_free(eh_frame->table.block_was_read);
	g_clear_pointer(&eh_frame->index, g_array_unref);
	g_free(eh_frame);
}

/* Returns the offset of the last FDE that starts at or below the address, or one that is invalid.
 */
static uint64_t search(struct eh_frame *eh_frame, uint64_t address)
{
	uint64_t offset = UINT64_MAX;

	if (eh_frame->index) {
		const struct indexed_fde *found =
			last_in_array_at_or_below(eh_frame->index, address);

		return found ? found->offset : offset;
	}
	for (size_t low = 0, high = eh_frame->table.header.sh_size / TABLE_ROW_SIZE; low < high;) {
		size_t middle = low + (high - low) / 2;
		struct byte_reader row =
			read_part(&eh_frame->table, middle * TABLE_ROW_SIZE, TABLE_ROW_SIZE);
		uint64_t start = eh_frame->table_base + read_encoded(&row, DW_EH_PE_sdata4);
		uint64_t entry = eh_frame->table_base + read_encoded(&row, DW_EH_PE_sdata4);

		if (start <= address) {
			offset = entry - eh_frame->entries.header.sh_addr;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return offset;
}

bool eh_frame_find(struct eh_frame *eh_frame, uint64_t address, struct fde *fde)
{
	return parse_fde(eh_frame, read_entry(eh_frame, search(eh_frame, address)), fde) &&
	       address - fde->start < fde->size;
}
