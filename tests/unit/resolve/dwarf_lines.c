/* The limits on DWARF, over made-up files whose units have nothing but ranges. */
#include "resolve/debug/dwarf_lines.h"

#include <dwarf.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define SECTION_NAMES "\0.shstrtab\0.debug_abbrev\0.debug_info\0.debug_ranges\0.debug_padding"
#define MAX_UNITS 129
#define SHARED_RANGES 65536
#define FIRST_ADDRESS 0x1000

enum section {
	NAMES = 1,
	ABBREVIATIONS,
	UNITS,
	RANGES,
	PADDING, /* counts as DWARF, but libdw does not know it and so does not read it */
	SECTION_COUNT,
};

struct __attribute__((packed)) unit {
	uint32_t length;
	uint16_t version;
	uint32_t abbreviations;
	uint8_t address_size;
	uint8_t abbreviation;
	uint32_t ranges;
};

struct range {
	uint64_t start;
	uint64_t end;
};

struct image {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	char names[sizeof(SECTION_NAMES)];
	uint8_t abbreviations[8];
	struct unit units[MAX_UNITS];
	struct range ranges[SHARED_RANGES + 4];
	Elf64_Chdr padding;
};

#define SECTION(name, type, member)                                                                \
	(Elf64_Shdr)                                                                               \
	{                                                                                          \
		.sh_name = (name), .sh_type = (type), .sh_offset = offsetof(struct image, member), \
		.sh_size = sizeof(image->member), .sh_addralign = 1                                \
	}

static void add_range(struct image *image, size_t index)
{
	image->ranges[index] = (struct range){ FIRST_ADDRESS + index, FIRST_ADDRESS + index + 1 };
}

/* Each unit has the same ranges of one byte each. */
static struct image *image_new(size_t unit_count)
{
	static const uint8_t abbreviations[] = { 1, DW_TAG_compile_unit, DW_CHILDREN_no,
						 DW_AT_ranges, DW_FORM_sec_offset };
	struct image *image = g_new0(struct image, 1);

	image->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct image, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTION_COUNT,
		.e_shstrndx = NAMES,
	};
	image->sections[NAMES] = SECTION(1, SHT_STRTAB, names);
	image->sections[ABBREVIATIONS] = SECTION(11, SHT_PROGBITS, abbreviations);
	image->sections[UNITS] = SECTION(25, SHT_PROGBITS, units);
	image->sections[UNITS].sh_size = unit_count * sizeof(struct unit);
	image->sections[RANGES] = SECTION(37, SHT_PROGBITS, ranges);
	image->sections[PADDING] = SECTION(51, SHT_PROGBITS, padding);
	memcpy(image->names, SECTION_NAMES, sizeof(SECTION_NAMES));
	memcpy(image->abbreviations, abbreviations, sizeof(abbreviations));
	for (size_t i = 0; i < unit_count; i++)
		image->units[i] =
			(struct unit){ sizeof(struct unit) - sizeof(uint32_t), 4, 0, 8, 1, 0 };
	for (size_t i = 0; i < SHARED_RANGES; i++)
		add_range(image, i);
	return image;
}

/* How many of the ranges from `first` on can be looked up. */
static size_t count_found(const struct image *image, size_t first, size_t count)
{
	int fd = memory_file(image, sizeof(*image));

	ck_assert_int_eq(ftruncate(fd, 3 * GIB), 0);

	struct elf_file *file = elf_file_open(fd);
	struct dwarf_lines *lines = dwarf_lines_open(file, NULL);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct source_frame));

	for (size_t i = first; lines && i < first + count; i++)
		dwarf_lines_find(lines, FIRST_ADDRESS + i, frames);
	dwarf_lines_free(lines);
	elf_file_free(file);
	return frames->len;
}

static uint64_t size_without_padding(const struct image *image)
{
	return image->sections[ABBREVIATIONS].sh_size + image->sections[UNITS].sh_size +
	       image->sections[RANGES].sh_size;
}

static void pack_padding(struct image *image, uint64_t packed_size, uint64_t size)
{
	image->sections[PADDING].sh_flags = SHF_COMPRESSED;
	image->sections[PADDING].sh_size = packed_size;
	image->padding = (Elf64_Chdr){ .ch_type = ELFCOMPRESS_ZLIB, .ch_size = size };
}

TEST(too_much_dwarf_is_not_used)
{
	g_autofree struct image *image = image_new(1);
	uint64_t room = 2 * GIB - size_without_padding(image);

	image->sections[PADDING].sh_size = room - 1;
	ck_assert_uint_eq(count_found(image, 0, 1), 1);
	image->sections[PADDING].sh_size = room + 1;
	ck_assert_uint_eq(count_found(image, 0, 1), 0);
	pack_padding(image, 64 * MIB, room);
	ck_assert_uint_eq(count_found(image, 0, 1), 1);
	pack_padding(image, 64 * MIB, room + 1);
	ck_assert_uint_eq(count_found(image, 0, 1), 0);
}

TEST_ROUNDS(a_section_that_unpacks_too_far_is_not_used, 2)
{
	g_autofree struct image *image = image_new(1);

	pack_padding(image, MIB, 48 * MIB + (size_t)round);
	ck_assert_uint_eq(count_found(image, 0, 1), !round);
}

/* The first unit lacks one of the shared ranges, and the last has two others. */
TEST(ranges_beyond_the_limit_are_left_out)
{
	g_autofree struct image *image = image_new(MAX_UNITS);
	size_t others = SHARED_RANGES + 1;

	image->units[0].ranges = sizeof(struct range);
	image->units[MAX_UNITS - 1].ranges = (uint32_t)(others * sizeof(struct range));
	add_range(image, others);
	add_range(image, others + 1);
	ck_assert_uint_eq(count_found(image, others, 2), 1);
}
