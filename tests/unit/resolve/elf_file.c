/* ELF files from their headers to their symbols' names, over one small file that gets damaged. */
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "resolve/debug/debug_files.h"
#include "resolve/debug/native_names.h"
#include "tests/unit/unit.h"

#define TEXT 0x401000
#define SECTION_NAMES "\0.text\0.symtab\0.strtab\0.shstrtab"
#define STRINGS "\0__spin\0spin@@V1\0data\0label\0last"
#define NO_NAME "(none)"

enum section {
	TEXT_SECTION = 1,
	SYMTAB,
	STRTAB,
	SHSTRTAB,
	SECTION_COUNT,
};

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[SECTION_COUNT];
	Elf64_Nhdr note;
	char note_body[8];
	Elf64_Sym symbols[6];
	char text[128];
	char section_names[sizeof(SECTION_NAMES)];
	char strings[sizeof(STRINGS)];
};

#define SECTION(name, type, member, ...)                                                           \
	{                                                                                          \
		.sh_name = (name), .sh_type = (type), .sh_offset = offsetof(struct image, member), \
		.sh_size = sizeof(intact.member), __VA_ARGS__                                      \
	}
#define SYMBOL(name, type, offset, size)                                                           \
	{                                                                                          \
		(name), ELF64_ST_INFO(STB_GLOBAL, type), 0, TEXT_SECTION, TEXT + (offset), (size)  \
	}

static const struct image intact = {
	.header = {
		.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct image, segments),
		.e_shoff = offsetof(struct image, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 2,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTION_COUNT,
		.e_shstrndx = SHSTRTAB,
	},
	.segments = {
		{ .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = TEXT,
		  .p_offset = offsetof(struct image, text), .p_filesz = sizeof(intact.text) },
		{ .p_type = PT_NOTE, .p_offset = offsetof(struct image, note),
		  .p_filesz = sizeof(intact.note) + sizeof(intact.note_body) },
	},
	.sections = {
		[TEXT_SECTION] = SECTION(1, SHT_PROGBITS, text, .sh_flags = SHF_EXECINSTR),
		[SYMTAB] = SECTION(7, SHT_SYMTAB, symbols, .sh_link = STRTAB,
				   .sh_entsize = sizeof(Elf64_Sym)),
		[STRTAB] = SECTION(15, SHT_STRTAB, strings),
		[SHSTRTAB] = SECTION(23, SHT_STRTAB, section_names),
	},
	.note = { 4, 4, NT_GNU_BUILD_ID },
	.note_body = "GNU\0\x01\x23\xab\xcd",
	.symbols = {
		[1] = SYMBOL(1, STT_FUNC, 0, 16),
		[2] = SYMBOL(8, STT_FUNC, 0, 16),
		[3] = SYMBOL(17, STT_OBJECT, 32, 16),
		[4] = SYMBOL(22, STT_NOTYPE, 48, 8),
		[5] = SYMBOL(28, STT_FUNC, 64, 16),
	},
	.text = "code",
	.section_names = SECTION_NAMES,
	.strings = STRINGS,
};

static struct elf_file *open_image(const struct image *image, size_t size)
{
	return elf_file_open(memory_file(image, size));
}

static const char *name_from(struct native_names *names, uint64_t offset)
{
	struct native_symbol symbol;

	native_names_find(names, TEXT + offset, &symbol);

	const char *name = kept(symbol.name ? symbol.name : NO_NAME);

	g_free(symbol.name);
	return name;
}

static const char *name_in_part(const struct image *image, size_t size, uint64_t offset)
{
	struct elf_file *file = open_image(image, size);
	struct native_names *names = file ? native_names_new(file) : NULL;
	const char *name = file ? name_from(names, offset) : NO_NAME;

	native_names_free(names);
	elf_file_free(file);
	return name;
}

static const char *name_in(const struct image *image, uint64_t offset)
{
	return name_in_part(image, sizeof(*image), offset);
}

TEST(segments_and_the_build_id_are_read)
{
	struct elf_file *file = open_image(&intact, sizeof(intact));
	size_t offset = offsetof(struct image, text);
	char bytes[256];

	ck_assert_pstr_eq(file->build_id, "0123abcd");
	ck_assert_uint_eq(elf_file_segment_at_offset(file, offset + 127)->address, TEXT);
	ck_assert_ptr_null(elf_file_segment_at_offset(file, offset + 128));
	ck_assert_uint_eq(elf_file_read(file, TEXT + 1, bytes, sizeof(bytes)), 127);
	ck_assert_str_eq(bytes, "ode");
	ck_assert_uint_eq(elf_file_read(file, TEXT - 1, bytes, sizeof(bytes)), 0);
	ck_assert_uint_eq(elf_file_section(file, ".text")->sh_offset, offset);
	elf_file_free(file);
}

TEST(a_function_has_its_plainest_name_and_ends_at_its_size)
{
	ck_assert_str_eq(name_in(&intact, 15), "spin");
	ck_assert_str_eq(name_in(&intact, 16), NO_NAME);
	ck_assert_str_eq(name_in(&intact, 32), NO_NAME);
	ck_assert_str_eq(name_in(&intact, 50), "label");
	ck_assert_str_eq(name_in(&intact, 79), "last");
}

TEST(a_section_past_the_end_is_left_out)
{
	for (enum section section = SYMTAB; section <= STRTAB; section++) {
		struct image far = intact;
		struct image huge = intact;

		far.sections[section].sh_offset = UINT64_MAX - 8;
		huge.sections[section].sh_size = UINT64_C(1) << 62;
		ck_assert_str_eq(name_in(&far, 0), NO_NAME);
		ck_assert_str_eq(name_in(&huge, 0), NO_NAME);
	}
}

TEST(an_entry_size_of_0_is_ignored)
{
	struct image image = intact;

	image.sections[SYMTAB].sh_entsize = 0;
	ck_assert_str_eq(name_in(&image, 0), "spin");
}

TEST(a_name_must_end_within_its_table)
{
	struct image image = intact;

	image.sections[STRTAB].sh_size--;
	image.sections[SHSTRTAB].sh_size--;
	image.symbols[4].st_name = INT32_MAX;
	ck_assert_str_eq(name_in(&image, 0), "spin");
	ck_assert_str_eq(name_in(&image, 48), NO_NAME);
	ck_assert_str_eq(name_in(&image, 64), NO_NAME);
}

TEST(huge_counts_are_refused)
{
	struct image segments = intact;
	struct image sections = intact;
	struct image escaped = intact;

	segments.header.e_phnum = PN_XNUM;
	segments.sections[0].sh_info = UINT32_MAX;
	sections.header.e_shnum = UINT16_MAX;
	escaped.header.e_shnum = 0;
	escaped.sections[0].sh_size = UINT32_MAX;
	ck_assert_ptr_null(open_image(&segments, sizeof(segments)));
	ck_assert_str_eq(name_in(&sections, 0), NO_NAME);
	ck_assert_ptr_null(open_image(&escaped, sizeof(escaped)));
}

TEST(a_file_cut_at_any_byte_gives_no_name)
{
	for (size_t size = 0; size < offsetof(struct image, strings) + sizeof(STRINGS); size++)
		require(!strcmp(name_in_part(&intact, size, 0), NO_NAME), "cut at %zu", size);
}

/* Round 0 truncates before the symbols are first read, and round 1 after. */
TEST_ROUNDS(a_file_truncated_while_open_gives_no_name, 2)
{
	struct elf_file *file = open_image(&intact, sizeof(intact));
	struct native_names *names = native_names_new(file);
	char byte;

	if (round)
		ck_assert_str_eq(name_from(names, 0), "spin");
	ck_assert_int_eq(ftruncate(file->fd, 0), 0);
	ck_assert_str_eq(name_from(names, 64), NO_NAME);
	ck_assert_uint_eq(elf_file_read(file, TEXT, &byte, 1), 0);
	native_names_free(names);
	elf_file_free(file);
}

TEST(a_file_overwritten_while_open_gives_no_name)
{
	struct elf_file *file = open_image(&intact, sizeof(intact));
	struct native_names *names = native_names_new(file);

	overwrite(file->fd, offsetof(struct image, strings) + 28, "else", 4);
	ck_assert(!elf_file_is_unchanged(file));
	ck_assert_str_eq(name_from(names, 64), NO_NAME);
	native_names_free(names);
	elf_file_free(file);
}

TEST(a_file_that_is_only_touched_keeps_its_names)
{
	struct elf_file *file = open_image(&intact, sizeof(intact));
	struct native_names *names = native_names_new(file);

	overwrite(file->fd, 0, ELFMAG, SELFMAG);
	ck_assert(elf_file_is_unchanged(file));
	ck_assert_str_eq(name_from(names, 0), "spin");
	native_names_free(names);
	elf_file_free(file);
}

TEST(random_damage_leaks_nothing)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int free_fd = text_file("");
	unsigned int named = 0;

	close(free_fd);
	for (int i = 0; i < 3000; i++) {
		struct image image = intact;

		corrupt(random, (uint8_t *)&image, offsetof(struct image, text));
		named += !strcmp(name_in(&image, 0), "spin");
	}
	ck_assert_uint_gt(named, 0);
	ck_assert_int_eq(text_file(""), free_fd);
}

/* The image, and then zeroes. */
static int padded_file(const struct image *image, uint64_t size)
{
	int fd = memory_file(image, sizeof(*image));

	ck_assert_int_eq(ftruncate(fd, (off_t)size), 0);
	return fd;
}

/* Frees the file. */
static const char *first_name_in(struct elf_file *file)
{
	struct native_names *names = native_names_new(file);
	const char *name = name_from(names, 0);

	native_names_free(names);
	elf_file_free(file);
	return name;
}

TEST_ROUNDS(too_many_segments_are_refused, 2)
{
	struct image image = intact;

	image.header.e_phnum = (uint16_t)(256 + round);

	struct elf_file *file = elf_file_open(padded_file(&image, MIB));

	ck_assert_int_eq(!file, round);
	elf_file_free(file);
}

TEST_ROUNDS(a_huge_section_is_not_used, 2)
{
	struct image image = intact;

	image.sections[SYMTAB].sh_offset = MIB;
	image.sections[SYMTAB].sh_size = 512 * MIB + (size_t)round;

	int fd = padded_file(&image, GIB);

	overwrite(fd, MIB, image.symbols, sizeof(image.symbols));
	ck_assert_str_eq(first_name_in(elf_file_open(fd)), round ? NO_NAME : "spin");
}

TEST_ROUNDS(a_very_long_symbol_is_not_used, 2)
{
	g_autofree char *name = repeated("n", 16 * KIB - 1 + (size_t)round);
	struct image image = intact;

	image.sections[STRTAB].sh_offset = MIB;
	image.sections[STRTAB].sh_size = MIB;
	image.symbols[2].st_name = 0;

	int fd = padded_file(&image, 2 * MIB);

	overwrite(fd, MIB + 1, name, strlen(name));
	ck_assert(!strcmp(first_name_in(elf_file_open(fd)), round ? NO_NAME : name));
}

static struct elf_file *file_with_section(const char *name, const void *bytes, size_t size)
{
	int fd = memory_file(&intact, sizeof(intact));

	append_bytes(fd, bytes, size);

	struct elf_file *file = elf_file_open(fd);
	struct elf_section section = {
		.header = { .sh_type = SHT_PROGBITS, .sh_offset = sizeof(intact), .sh_size = size },
	};

	g_strlcpy(section.name, name, sizeof(section.name));
	g_array_append_val(file->sections, section);
	return file;
}

TEST_ROUNDS(mini_debug_info_that_unpacks_too_far_is_not_used, 2)
{
	size_t size = round ? 2 * MIB : MIB;
	g_autofree uint8_t *unpacked = g_malloc0(size);
	uint8_t packed[4 * KIB];
	size_t packed_size = 0;

	memcpy(unpacked, &intact, sizeof(intact));
	ck_assert_int_eq(lzma_easy_buffer_encode(0, LZMA_CHECK_NONE, NULL, unpacked, size, packed,
						 &packed_size, sizeof(packed)),
			 LZMA_OK);

	struct elf_file *file = file_with_section(".gnu_debugdata", packed, packed_size);
	struct elf_file *inner = open_mini_debug_info(file);

	ck_assert_int_eq(!inner, round);
	elf_file_free(inner);
	elf_file_free(file);
}

static int open_linked(int fd, const char *path)
{
	return g_str_has_suffix(path, "/big") ? dup(fd) : -1;
}

TEST_ROUNDS(a_debug_link_to_a_huge_file_is_not_followed, 2)
{
	uint64_t size = 4 * GIB + (size_t)round;
	uLong start = crc32_z(0, (const uint8_t *)&intact, sizeof(intact));
	const struct {
		char name[4];
		uint32_t checksum;
	} link = { "big", (uint32_t)crc32_combine(start ^ UINT32_MAX, UINT32_MAX,
						  (z_off_t)(size - sizeof(intact))) };
	autoclose int fd = padded_file(&intact, size);
	struct debug_search search = { .path = "/file",
				       .root_fd = fd,
				       .open_in_root = open_linked };
	struct elf_file *file = file_with_section(".gnu_debuglink", &link, sizeof(link));
	struct elf_file *found = find_debug_file(file, &search);

	ck_assert_int_eq(!found, round);
	elf_file_free(found);
	elf_file_free(file);
}
