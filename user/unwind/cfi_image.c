#include "user/unwind/cfi_image.h"

#include "resolve/elf/eh_frame_hdr.h"
#include "user/unwind/cfi_check.h"

#define NAMES "\0.eh_frame_hdr\0.eh_frame"
#define BLOCK_SIZE (4 * KIB)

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

/* With a table, the frames are read as they are needed: a runtime has megabytes of them. */
struct cfi_image {
	struct wrapper *wrapper;
	Elf *elf;
	Dwarf_CFI *cfi;
	const struct elf_file *file;
	uint64_t frames_offset; /* in the file */
	bool *block_was_read;	/* NULL if all were read and checked at once */
	GTree *entries;		/* the places in the frames of those that were read */
};

struct place {
	uint64_t address;
	uint64_t size;
};

struct listed_function {
	uint64_t start;
	uint64_t entry; /* its offset in the frames */
};

static struct wrapper *wrapper_new(struct place table, struct place frames)
{
	struct wrapper *wrapper = g_malloc0(sizeof(*wrapper) + table.size + frames.size);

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

static uint8_t *frames_in(struct wrapper *wrapper)
{
	return (uint8_t *)wrapper + wrapper->sections[FRAMES_SECTION].sh_offset;
}

static size_t count_functions(const struct wrapper *wrapper)
{
	uint64_t size = wrapper->sections[TABLE_SECTION].sh_size;

	return size ? (size - sizeof(struct frame_table_header)) / sizeof(struct frame_table_entry)
		    : 0;
}

static struct listed_function function_at(const struct wrapper *wrapper, size_t index)
{
	const struct frame_table_entry *entries =
		(const void *)(wrapper->contents + sizeof(struct frame_table_header));
	uint64_t base = wrapper->sections[TABLE_SECTION].sh_addr;

	return (struct listed_function){ base + (uint64_t)entries[index].start,
					 base + (uint64_t)entries[index].description -
						 wrapper->sections[FRAMES_SECTION].sh_addr };
}

/* Only then is the entry that gets checked sure to be the one that libdw finds. */
static bool has_sorted_table(const struct wrapper *wrapper)
{
	size_t count = count_functions(wrapper);

	for (size_t i = 1; i < count; i++) {
		if (function_at(wrapper, i).start < function_at(wrapper, i - 1).start)
			return false;
	}
	return count;
}

/* Takes over the wrapper. */
static struct cfi_image *open_image(struct wrapper *wrapper)
{
	const Elf64_Shdr *frames = &wrapper->sections[FRAMES_SECTION];
	struct cfi_image *image = g_new0(struct cfi_image, 1);

	image->wrapper = wrapper;
	elf_version(EV_CURRENT);
	if (frames->sh_size)
		image->elf = elf_memory((char *)wrapper, frames->sh_offset + frames->sh_size);
	if (image->elf)
		image->cfi = dwarf_getcfi_elf(image->elf);
	return image;
}

/* Without a table, libdw goes through the entries one by one. */
static struct cfi_image *open_checked(struct wrapper *wrapper)
{
	Elf64_Shdr *frames = &wrapper->sections[FRAMES_SECTION];

	wrapper->sections[TABLE_SECTION].sh_name = 0;
	frames->sh_size = cfi_safe_size(frames_in(wrapper), frames->sh_size);
	return open_image(wrapper);
}

/* Places that overlap are equal. */
static int compare_places(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct place *first = left;
	const struct place *second = right;

	return (first->address >= second->address + second->size) -
	       (second->address >= first->address + first->size);
}

struct cfi_image *cfi_image_of_file(const struct elf_file *file)
{
	const GElf_Shdr *section = elf_file_section(file, ".eh_frame");
	GElf_Shdr frames = section ? *section : (GElf_Shdr){ 0 };
	struct place table = { file->frame_table_address, 0 };
	struct frame_table_header header;

	if (frame_table_read_header(file, &header)) {
		uint64_t start = table.address + offsetof(struct frame_table_header, frames) +
				 (uint64_t)header.frames;

		if (!section)
			frames = elf_file_rest_of_segment(file, start);
		/* libdw would pass over a table that is about other frames. */
		if (frames.sh_addr == start)
			table.size =
				sizeof(header) + header.count * sizeof(struct frame_table_entry);
	}
	if (!file->is_64_bit ||
	    MAX(table.size, frames.sh_size) > MIN(file->size, ELF_MAX_SECTION_SIZE))
		return NULL;

	g_autofree struct wrapper *wrapper =
		wrapper_new(table, (struct place){ frames.sh_addr, frames.sh_size });

	if (elf_file_read(file, table.address, wrapper->contents, table.size) != table.size)
		return NULL;
	/* The file may have changed since its header was checked. */
	memcpy(wrapper->contents, &header, MIN(table.size, sizeof(header)));
	if (!has_sorted_table(wrapper))
		return read_at(file->fd, frames.sh_offset, frames_in(wrapper), frames.sh_size)
			       ? open_checked(g_steal_pointer(&wrapper))
			       : NULL;

	struct cfi_image *image = open_image(g_steal_pointer(&wrapper));

	image->file = file;
	image->frames_offset = frames.sh_offset;
	image->block_was_read = g_new0(bool, frames.sh_size / BLOCK_SIZE + 1);
	image->entries = g_tree_new_full(compare_places, NULL, g_free, NULL);
	return image;
}

struct cfi_image *cfi_image_of_bytes(GBytes *eh_frame, uint64_t address)
{
	size_t size = 0;
	const void *frames = eh_frame ? g_bytes_get_data(eh_frame, &size) : NULL;

	if (!frames)
		return NULL;

	struct wrapper *wrapper = wrapper_new((struct place){ 0 }, (struct place){ address, size });

	memcpy(wrapper->contents, frames, size);
	return open_checked(wrapper);
}

void cfi_image_free(struct cfi_image *image)
{
	if (!image)
		return;
	dwarf_cfi_end(image->cfi);
	elf_end(image->elf);
	g_free(image->wrapper);
	g_free(image->block_was_read);
	g_clear_pointer(&image->entries, g_tree_unref);
	g_free(image);
}

/* Each block is read once, so what has been checked cannot change. */
static bool read_frames(struct cfi_image *image, uint64_t offset, uint64_t size)
{
	uint64_t end = image->wrapper->sections[FRAMES_SECTION].sh_size;

	if (offset > end || size > end - offset)
		return false;
	for (uint64_t at = offset & ~(BLOCK_SIZE - 1); at < offset + size; at += BLOCK_SIZE) {
		bool *was_read = &image->block_was_read[at / BLOCK_SIZE];

		*was_read = *was_read ||
			    (read_at(image->file->fd, image->frames_offset + at,
				     frames_in(image->wrapper) + at, MIN(BLOCK_SIZE, end - at)) &&
			     elf_file_is_unchanged(image->file));
		if (!*was_read)
			return false;
	}
	return true;
}

/* libdw keeps expressions by their address, and aborts if two entries read one differently. */
static bool claim_place(struct cfi_image *image, struct place place)
{
	const struct place *other = g_tree_lookup(image->entries, &place);

	if (other)
		return other->address == place.address;

	struct place *claimed = g_memdup2(&place, sizeof(place));

	g_tree_insert(image->entries, claimed, claimed);
	return true;
}

static bool read_entry(struct cfi_image *image, uint64_t offset, struct frame_entry_header *header)
{
	if (!read_frames(image, offset, sizeof(*header)))
		return false;
	memcpy(header, frames_in(image->wrapper) + offset, sizeof(*header));
	return read_frames(image, offset + sizeof(header->length), header->length) &&
	       claim_place(image,
			   (struct place){ offset, sizeof(header->length) + header->length });
}

static bool read_safe_entry_for(struct cfi_image *image, uint64_t address)
{
	struct wrapper *wrapper = image->wrapper;
	struct frame_entry_header header;
	size_t low = 0;

	for (size_t high = count_functions(wrapper); low < high;) {
		size_t middle = low + (high - low) / 2;

		if (function_at(wrapper, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;

	uint64_t entry = function_at(wrapper, low - 1).entry;

	return read_entry(image, entry, &header) &&
	       read_entry(image, entry + sizeof(header.length) - header.common_part, &header) &&
	       cfi_is_safe_entry(frames_in(wrapper), wrapper->sections[FRAMES_SECTION].sh_size,
				 entry);
}

Dwarf_Frame *cfi_image_frame(struct cfi_image *image, uint64_t address)
{
	Dwarf_Frame *frame = NULL;

	if (!image || (image->block_was_read && !read_safe_entry_for(image, address)))
		return NULL;
	return dwarf_cfi_addrframe(image->cfi, address, &frame) ? NULL : frame;
}
