/* An untrusted ELF file. It is read and never mapped, since a mapped file can shrink. */
#pragma once

#include <gelf.h>

#include "resolve/base/base.h"

#define ELF_MAX_SECTION_SIZE (512 * MIB)
#define ELF_MAX_STRING_SIZE (16 * KIB)

struct elf_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	bool executable;
};

struct elf_section {
	GElf_Shdr header;
	char name[33];
};

struct elf_file {
	int fd;
	int copy_fd; /* for libelf, which cannot read a remote file: the parts that it needs; or -1
		      */
	Elf *elf;
	bool is_64_bit;
	uint64_t entry;
	char *build_id; /* hex, or NULL */
	uint64_t build_id_offset;
	char *soname; /* or NULL */
	GArray *segments;
	GArray *sections; /* by index; one that cannot be read within the limits is SHT_NULL */
	uint64_t frame_table_address; /* of .eh_frame_hdr, or 0 */
	uint64_t size;
	_Atomic uint64_t modified_at; /* as of the last look that found the same contents */
	uint64_t fingerprint;
};

/* Takes over fd. NULL if it is not a usable ELF file. */
struct elf_file *elf_file_open(int fd);
void elf_file_free(struct elf_file *file);

bool elf_has_magic(int fd);
char *build_id_text(const uint8_t *id, size_t size);

/* False once the file has other contents, which describe other code. A new time alone is none. */
bool elf_file_is_unchanged(const struct elf_file *file);

/* Opens a new handle on the sections that are not loaded. Returns NULL if they are too large. */
Elf *elf_file_open_debug_sections(const struct elf_file *file, uint64_t max_size);

const struct elf_segment *elf_file_segment_at_offset(const struct elf_file *file, uint64_t offset);

/* Describes those bytes as a section, which is empty if no segment holds the address. */
GElf_Shdr elf_file_rest_of_segment(const struct elf_file *file, uint64_t address);

/* Reads as much as the segment holds from an address on, and returns how much that was. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);

/* Each gives NULL for a section that is absent or unreadable. */
const GElf_Shdr *elf_file_section(const struct elf_file *file, const char *name);
const GElf_Shdr *elf_file_section_at(const struct elf_file *file, size_t index);
const GElf_Shdr *elf_file_section_of_type(const struct elf_file *file, uint32_t type);

/* Returns the section's bytes and a NUL, or NULL on failure. The section may be NULL. */
void *elf_file_read_section(const struct elf_file *file, const GElf_Shdr *section);

/* Returns a string from a string table, or NULL. */
char *elf_file_read_string(const struct elf_file *file, const GElf_Shdr *table, uint64_t offset);
