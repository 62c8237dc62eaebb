#include "resolve/elf/elf_file.h"

#include <unistd.h>
#include <zlib.h>

#include "resolve/base/byte_reader.h"

#define MAX_SEGMENTS 256
#define MAX_NOTES_SIZE 4096
#define MAX_BUILD_ID_SIZE 64
#define MAX_DYNAMIC_ENTRIES 1024
#define MAX_SECTION_NAMES_SIZE (4 * MIB)
#define FINGERPRINT_PIECE_SIZE (16 * KIB)
#define PIECES_WITH_BUILD_ID 2
#define PIECES_WITHOUT_BUILD_ID 64
#define COPY_SIZE (256 * KIB)

bool elf_has_magic(int fd)
{
	char magic[SELFMAG];

	return read_at(fd, 0, magic, sizeof(magic)) && !memcmp(magic, ELFMAG, SELFMAG);
}

static bool copy_for_libelf(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	g_autofree char *bytes = g_malloc(COPY_SIZE);
	uint64_t end = offset < file->size ? offset + MIN(size, file->size - offset) : 0;

	for (; offset < end; offset += COPY_SIZE) {
		size_t part = MIN(end - offset, COPY_SIZE);

		if (!read_at(file->fd, offset, bytes, part) ||
		    pwrite(file->copy_fd, bytes, part, (off_t)offset) != (ssize_t)part)
			return false;
	}
	return true;
}

static bool copy_headers(struct elf_file *file, const Elf64_Ehdr *header)
{
	file->copy_fd = memory_file("", 0);
	return !ftruncate(file->copy_fd, (off_t)file->size) &&
	       copy_for_libelf(file, 0, sizeof(*header)) &&
	       copy_for_libelf(file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) &&
	       copy_for_libelf(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
}

/* libelf allocates for every section at once, so the escape to a larger count is refused first. */
static Elf *open_headers(struct elf_file *file)
{
	union {
		Elf32_Ehdr small;
		Elf64_Ehdr large;
	} read;

	if (!read_at(file->fd, 0, &read, sizeof(read)) ||
	    memcmp(read.large.e_ident, ELFMAG, SELFMAG) != 0 ||
	    read.large.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;

	Elf64_Ehdr header = read.large;

	if (header.e_ident[EI_CLASS] == ELFCLASS32)
		header = (Elf64_Ehdr){ .e_phoff = read.small.e_phoff,
				       .e_shoff = read.small.e_shoff,
				       .e_phnum = read.small.e_phnum,
				       .e_shnum = read.small.e_shnum };
	if (header.e_shoff && !header.e_shnum)
		return NULL;
	if (!is_remote_file(file->fd))
		return elf_begin(file->fd, ELF_C_READ, NULL);
	return copy_headers(file, &header) ? elf_begin(file->copy_fd, ELF_C_READ, NULL) : NULL;
}

Elf *elf_file_open_debug_sections(const struct elf_file *file, uint64_t max_size)
{
	if (file->copy_fd < 0)
		return elf_begin(file->fd, ELF_C_READ, NULL);
	for (guint i = 0; i < file->sections->len; i++) {
		const GElf_Shdr *section = elf_file_section_at(file, i);

		if (!section || (section->sh_flags & SHF_ALLOC))
			continue;
		if (section->sh_size > max_size ||
		    !copy_for_libelf(file, section->sh_offset, section->sh_size))
			return NULL;
		max_size -= section->sh_size;
	}
	return elf_begin(file->copy_fd, ELF_C_READ, NULL);
}

static size_t padded(size_t size)
{
	return (size + 3) & ~(size_t)3;
}

char *build_id_text(const uint8_t *id, size_t size)
{
	GString *hex = g_string_new(NULL);

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", id[i]);
	return g_string_free(hex, FALSE);
}

static void read_build_id(struct elf_file *file, uint64_t offset, uint64_t size)
{
	uint8_t bytes[MAX_NOTES_SIZE];
	struct byte_reader notes = { .bytes = bytes, .size = MIN(size, sizeof(bytes)) };

	if (!read_at(file->fd, offset, bytes, notes.size))
		return;
	while (!file->build_id && byte_reader_left(&notes)) {
		uint32_t name_size = byte_reader_u32(&notes);
		uint32_t id_size = byte_reader_u32(&notes);
		uint32_t type = byte_reader_u32(&notes);
		const char *name = byte_reader_take(&notes, padded(name_size));
		const uint8_t *id = byte_reader_take(&notes, padded(id_size));

		if (!name || !id || type != NT_GNU_BUILD_ID || name_size != sizeof(ELF_NOTE_GNU) ||
		    memcmp(name, ELF_NOTE_GNU, name_size) != 0 || id_size < 2 ||
		    id_size > MAX_BUILD_ID_SIZE)
			continue;

		file->build_id = build_id_text(id, id_size);
		file->build_id_offset = offset + (uint64_t)(id - bytes);
	}
}

static void read_segments(struct elf_file *file, size_t count)
{
	GElf_Phdr header;

	for (int i = 0; (size_t)i < count && gelf_getphdr(file->elf, i, &header); i++) {
		struct elf_segment segment = {
			.address = header.p_vaddr,
			.offset = header.p_offset,
			.size = header.p_filesz,
			.executable = header.p_flags & PF_X,
		};

		if (header.p_type == PT_LOAD)
			g_array_append_val(file->segments, segment);
		else if (header.p_type == PT_GNU_EH_FRAME)
			file->frame_table_address = header.p_vaddr;
		else if (header.p_type == PT_NOTE)
			read_build_id(file, header.p_offset, header.p_filesz);
	}
}

static void read_sections(struct elf_file *file, size_t names_index)
{
	GElf_Shdr names_header;

	if (!gelf_getshdr(elf_getscn(file->elf, names_index), &names_header) ||
	    names_header.sh_size > MAX_SECTION_NAMES_SIZE)
		return;

	g_autofree char *names = elf_file_read_section(file, &names_header);
	struct elf_section section;

	for (size_t i = 0; names && gelf_getshdr(elf_getscn(file->elf, i), &section.header); i++) {
		GElf_Shdr *header = &section.header;

		if (header->sh_type == SHT_NOBITS || header->sh_offset > file->size ||
		    header->sh_size > file->size - header->sh_offset)
			header->sh_type = SHT_NULL;
		g_snprintf(section.name, sizeof(section.name), "%.32s",
			   names + MIN(header->sh_name, names_header.sh_size));
		g_array_append_val(file->sections, section);
		/* The files that dwz makes have no segments. */
		if (header->sh_type != SHT_NULL && !file->build_id &&
		    !strcmp(section.name, ".note.gnu.build-id"))
			read_build_id(file, header->sh_offset, header->sh_size);
	}
}

static void read_soname(struct elf_file *file)
{
	const GElf_Shdr *section = elf_file_section_of_type(file, SHT_DYNAMIC);
	size_t word = file->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);

	if (!section || section->sh_size > MAX_DYNAMIC_ENTRIES * sizeof(Elf64_Dyn))
		return;

	g_autofree uint8_t *bytes = elf_file_read_section(file, section);
	struct byte_reader entries = { .bytes = bytes, .size = section->sh_size };

	while (!file->soname && byte_reader_left(&entries)) {
		uint64_t tag = byte_reader_unsigned(&entries, word);
		uint64_t value = byte_reader_unsigned(&entries, word);

		if (tag == DT_SONAME)
			file->soname = elf_file_read_string(
				file, elf_file_section_at(file, section->sh_link), value);
	}
}

static uint64_t add_piece(const struct elf_file *file, uint64_t checksum, uint64_t offset,
			  size_t size)
{
	uint8_t piece[FINGERPRINT_PIECE_SIZE];

	return read_at(file->fd, offset, piece, size) ? crc32_z(checksum, piece, size) : UINT64_MAX;
}

/* The build id, and pieces that are spread evenly from the file's start to its end. */
static uint64_t take_fingerprint(const struct elf_file *file)
{
	size_t size = MIN(file->size, FINGERPRINT_PIECE_SIZE);
	uint64_t gaps = MIN((file->size - 1) / size,
			    (file->build_id ? PIECES_WITH_BUILD_ID : PIECES_WITHOUT_BUILD_ID) - 1);
	uint64_t checksum = add_piece(file, 0, 0, size);

	for (uint64_t i = 1; i <= gaps; i++)
		checksum = add_piece(file, checksum, (file->size - size) * i / gaps, size);
	if (file->build_id)
		return add_piece(file, checksum, file->build_id_offset, strlen(file->build_id) / 2);
	return checksum;
}

struct elf_file *elf_file_open(int fd)
{
	struct elf_file *file = g_new0(struct elf_file, 1);
	uint64_t failures = passing_failures();
	struct stat status;
	GElf_Ehdr header;

	file->fd = fd;
	file->copy_fd = -1;
	file->segments = g_array_new(FALSE, FALSE, sizeof(struct elf_segment));
	file->sections = g_array_new(FALSE, FALSE, sizeof(struct elf_section));
	elf_version(EV_CURRENT);
	if (file_status(fd, &status)) {
		file->size = (uint64_t)status.st_size;
		file->modified_at = timespec_ns(status.st_mtim);
		file->elf = file->size ? open_headers(file) : NULL;
	}
	if (!file->elf || !gelf_getehdr(file->elf, &header) || header.e_phnum > MAX_SEGMENTS) {
		elf_file_free(file);
		return NULL;
	}
	file->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
	file->entry = header.e_entry;
	read_segments(file, header.e_phnum);
	read_sections(file, header.e_shstrndx);
	read_soname(file);
	file->fingerprint = take_fingerprint(file);
	if (passing_failures() != failures)
		g_clear_pointer(&file, elf_file_free);
	return file;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close_fd(&file->fd);
	close_fd(&file->copy_fd);
	g_array_unref(file->segments);
	g_array_unref(file->sections);
	g_free(file->build_id);
	g_free(file->soname);
	g_free(file);
}

bool elf_file_is_unchanged(const struct elf_file *file)
{
	struct stat status;

	if (!file_status(file->fd, &status) || (uint64_t)status.st_size != file->size)
		return false;
	if (timespec_ns(status.st_mtim) == file->modified_at)
		return true;
	if (take_fingerprint(file) != file->fingerprint)
		return false;
	/* The time is only a note of this comparison, so the file still counts as constant. */
	((struct elf_file *)file)->modified_at = timespec_ns(status.st_mtim);
	return true;
}

const struct elf_segment *elf_file_segment_at_offset(const struct elf_file *file, uint64_t offset)
{
	const struct elf_segment *found = NULL;

	for (guint i = 0; i < file->segments->len; i++) {
		const struct elf_segment *segment =
			&g_array_index(file->segments, struct elf_segment, i);

		if (offset - segment->offset < segment->size && (!found || segment->executable))
			found = segment;
	}
	return found;
}

GElf_Shdr elf_file_rest_of_segment(const struct elf_file *file, uint64_t address)
{
	for (guint i = 0; i < file->segments->len; i++) {
		const struct elf_segment *segment =
			&g_array_index(file->segments, struct elf_segment, i);
		uint64_t distance = address - segment->address;

		if (distance < segment->size)
			return (GElf_Shdr){ .sh_addr = address,
					    .sh_offset = segment->offset + distance,
					    .sh_size = segment->size - distance };
	}
	return (GElf_Shdr){ 0 };
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
	GElf_Shdr rest = elf_file_rest_of_segment(file, address);

	size = MIN(size, rest.sh_size);
	return read_at(file->fd, rest.sh_offset, buffer, size) ? size : 0;
}

const GElf_Shdr *elf_file_section_at(const struct elf_file *file, size_t index)
{
	if (index >= file->sections->len)
		return NULL;

	const GElf_Shdr *header = &g_array_index(file->sections, struct elf_section, index).header;

	return header->sh_type == SHT_NULL ? NULL : header;
}

const GElf_Shdr *elf_file_section(const struct elf_file *file, const char *name)
{
	for (guint i = 0; i < file->sections->len; i++) {
		if (!strcmp(g_array_index(file->sections, struct elf_section, i).name, name))
			return elf_file_section_at(file, i);
	}
	return NULL;
}

const GElf_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	for (guint i = 0; i < file->sections->len; i++) {
		if (g_array_index(file->sections, struct elf_section, i).header.sh_type == type)
			return elf_file_section_at(file, i);
	}
	return NULL;
}

void *elf_file_read_section(const struct elf_file *file, const GElf_Shdr *section)
{
	if (!section || section->sh_size > MIN(file->size, ELF_MAX_SECTION_SIZE))
		return NULL;

	g_autofree char *bytes = g_malloc(section->sh_size + 1);

	bytes[section->sh_size] = '\0';
	if (!read_at(file->fd, section->sh_offset, bytes, section->sh_size))
		return NULL;
	return g_steal_pointer(&bytes);
}

char *elf_file_read_string(const struct elf_file *file, const GElf_Shdr *table, uint64_t offset)
{
	char buffer[ELF_MAX_STRING_SIZE];

	if (!table || offset >= table->sh_size)
		return NULL;
	/* Nearly every name fits the first, short read. */
	for (size_t attempt = 256; attempt <= sizeof(buffer); attempt *= 64) {
		size_t size = MIN(attempt, table->sh_size - offset);

		if (!read_at(file->fd, table->sh_offset + offset, buffer, size))
			return NULL;
		if (memchr(buffer, '\0', size))
			return *buffer && elf_file_is_unchanged(file) ? g_strdup(buffer) : NULL;
	}
	return NULL;
}
