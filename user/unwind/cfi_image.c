#include "user/unwind/cfi_image.h"

#include "resolve/frame_table.h"
#include "user/unwind/cfi_check.h"

#define NAMES "\0.eh_frame_hdr\0.eh_frame"

enum section {
	NAMES_SECTION = 1,
	TABLE_SECTION, /* libdw wants it before the frames */
	FRAMES_SECTION,
	SECTION_COUNT,
};

struct wrapper {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	char names[32];
	uint8_t contents[]; /* the table, and then the frames */
};

struct place {
	uint64_t address;
	uint64_t size;
};

static struct wrapper *wrapper_new(struct place table, struct place frames)
{
	struct wrapper *wrapper = g_malloc(sizeof(*wrapper) + table.size + frames.size);

	prefer_huge_pages(wrapper, sizeof(*wrapper) + table.size + frames.size);
	*wrapper = (struct wrapper){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct wrapper, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = SECTION_COUNT,
			    .e_shstrndx = NAMES_SECTION },
		.sections[NAMES_SECTION] = { .sh_type = SHT_STRTAB,
					     .sh_offset = offsetof(struct wrapper, names),
					     .sh_size = sizeof(wrapper->names) },
		.sections[TABLE_SECTION] = { .sh_name = table.size ? 1 : 0,
					     .sh_type = SHT_PROGBITS,
					     .sh_addr = table.address,
					     .sh_offset = sizeof(*wrapper),
					     .sh_size = table.size },
		.sections[FRAMES_SECTION] = { .sh_name = sizeof("\0.eh_frame_hdr"),
					      .sh_type = SHT_PROGBITS,
					      .sh_addr = frames.address,
					      .sh_offset = sizeof(*wrapper) + table.size,
					      .sh_size = frames.size },
		.names = NAMES,
	};
	return wrapper;
}

static bool table_leads_only_to(const struct wrapper *wrapper, const uint8_t *starts)
{
	const Elf64_Shdr *table = &wrapper->sections[TABLE_SECTION];
	const Elf64_Shdr *frames = &wrapper->sections[FRAMES_SECTION];
	struct frame_table_entry entry;

	for (size_t at = sizeof(struct frame_table_header); at < table->sh_size;
	     at += sizeof(entry)) {
		memcpy(&entry, wrapper->contents + at, sizeof(entry));

		uint64_t offset = table->sh_addr + (uint64_t)entry.description - frames->sh_addr;

		if (offset >= frames->sh_size ||
		    !(starts[offset / CHAR_BIT] >> offset % CHAR_BIT & 1))
			return false;
	}
	return true;
}

/* Takes over the wrapper. Without its table, libdw goes through the entries one by one. */
static struct cfi_image open_checked(struct wrapper *wrapper)
{
	Elf64_Shdr *frames = &wrapper->sections[FRAMES_SECTION];
	g_autofree uint8_t *starts = g_malloc0(frames->sh_size / CHAR_BIT + 1);
	struct cfi_image image = { .bytes = wrapper };

	frames->sh_size =
		cfi_safe_size((uint8_t *)wrapper + frames->sh_offset, frames->sh_size, starts);
	if (!table_leads_only_to(wrapper, starts))
		wrapper->sections[TABLE_SECTION].sh_name = 0;
	elf_version(EV_CURRENT);
	if (frames->sh_size)
		image.elf = elf_memory(image.bytes, frames->sh_offset + frames->sh_size);
	if (image.elf)
		image.cfi = dwarf_getcfi_elf(image.elf);
	return image;
}

struct cfi_image cfi_image_of_file(const struct elf_file *file)
{
	const GElf_Shdr *section = elf_file_section(file, ".eh_frame");
	GElf_Shdr frames = section ? *section : (GElf_Shdr){ 0 };
	struct place table = { file->frame_table_address, 0 };
	struct frame_table_header header;

	if (frame_table_read_header(file, &header)) {
		table.size = sizeof(header) + header.count * sizeof(struct frame_table_entry);
		if (!section)
			frames = elf_file_rest_of_segment(
				file, table.address + (uint64_t)header.frames +
					      offsetof(struct frame_table_header, frames));
	}
	if (!file->is_64_bit ||
	    MAX(table.size, frames.sh_size) > MIN(file->size, ELF_MAX_SECTION_SIZE))
		return (struct cfi_image){ 0 };

	g_autofree struct wrapper *wrapper =
		wrapper_new(table, (struct place){ frames.sh_addr, frames.sh_size });

	if (elf_file_read(file, table.address, wrapper->contents, table.size) != table.size ||
	    !read_at(file->fd, frames.sh_offset, wrapper->contents + table.size, frames.sh_size))
		return (struct cfi_image){ 0 };
	/* The file may have changed since its header was checked. */
	memcpy(wrapper->contents, &header, MIN(table.size, sizeof(header)));
	return open_checked(g_steal_pointer(&wrapper));
}

struct cfi_image cfi_image_of_bytes(GBytes *eh_frame, uint64_t address)
{
	size_t size = 0;
	const void *frames = eh_frame ? g_bytes_get_data(eh_frame, &size) : NULL;

	if (!frames)
		return (struct cfi_image){ 0 };

	struct wrapper *wrapper = wrapper_new((struct place){ 0 }, (struct place){ address, size });

	memcpy(wrapper->contents, frames, size);
	return open_checked(wrapper);
}

void cfi_image_clear(struct cfi_image *image)
{
	dwarf_cfi_end(image->cfi);
	elf_end(image->elf);
	g_free(image->bytes);
}
