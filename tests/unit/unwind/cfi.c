/* Tests the limits on unwind information, and files that have theirs in odd ways. */
#include "user/unwind/cfi.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define CODE_SIZE 32
#define NO_RULE (-1)

/* The offset of the frame from sp, after a function's entry that starts with the program. */
static int offset_after(const char *program)
{
	/* "zR"; addresses of 4 bytes; def_cfa rsp + 8; offset rip, -8 */
	static const uint8_t cie[24] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\3\x0c\7\x08\x90\1";
	const uint32_t function[] = { 13 + (uint32_t)strlen(program), sizeof(cie) + 4, 0,
				      CODE_SIZE };
	GString *frames = g_string_new_len((const char *)cie, sizeof(cie));

	g_string_append_len(frames, (const char *)function, sizeof(function));
	g_string_append_c(frames, 0);
	g_string_append(frames, program);

	g_autoptr(GBytes) bytes = g_string_free_to_bytes(frames);
	struct rule *rule =
		cfi_rule_in_code(&(struct jit_code){ .size = CODE_SIZE, .eh_frame = bytes }, 0);
	int offset = rule ? rule->cfa.offset : NO_RULE;

	rule_free(rule);
	return offset;
}

TEST(a_huge_register_number_gives_no_rule)
{
	/* undefined REGISTER; def_cfa_offset 16 */
	ck_assert_int_eq(offset_after("\x07\xff\x01\x0e\x10"), 16);
	ck_assert_int_eq(offset_after("\x07\x80\x02\x0e\x10"), NO_RULE);
	ck_assert_int_eq(offset_after("\x07\xff\xff\xff\x0f\x0e\x10"), NO_RULE);
}

TEST_ROUNDS(too_many_remembered_states_give_no_rule, 2)
{
	g_autofree char *program = repeated("\x0a", 256 + (size_t)round);

	ck_assert_int_eq(offset_after(program), round ? NO_RULE : 8);
}

TEST_ROUNDS(a_long_expression_gives_no_rule, 2)
{
	g_autofree char *zeroes = repeated("\x30", 32 + (size_t)round);
	g_autofree char *program = g_strdup_printf("\x0f%c%s", 32 + round, zeroes);

	ck_assert_int_eq(offset_after(program), round ? NO_RULE : 0);
}

TEST_ROUNDS(a_huge_expression_gives_no_rule, 2)
{
	g_autofree char *zeroes = repeated("\x30", KIB + (size_t)round);
	/* expression rbx, of that many bytes */
	g_autofree char *program = g_strdup_printf("\x10\x03%c\x08%s", 0x80 + round, zeroes);

	ck_assert_int_eq(offset_after(program), round ? NO_RULE : 8);
}

TEST(rare_instructions_are_understood)
{
	/* def_cfa_sf rsp, -3 * -8 */
	ck_assert_int_eq(offset_after("\x12\x07\x7d"), 24);
	/* def_cfa_offset_sf -4 * -8; advance_loc4; def_cfa_offset 16 */
	ck_assert_int_eq(offset_after("\x13\x7c\x04\1\1\1\1\x0e\x10"), 32);
	/* val_offset_sf rbx; GNU_negative_offset_extended rbp; GNU_args_size; def_cfa_offset 16 */
	ck_assert_int_eq(offset_after("\x15\x03\x7f\x2f\x06\x02\x2e\x08\x0e\x10"), 16);
}

TEST(a_broken_program_gives_no_rule)
{
	/* These are an unknown opcode, a missing operand, and restore_state with none remembered.
	 */
	ck_assert_int_eq(offset_after("\x3f\x01"), NO_RULE);
	ck_assert_int_eq(offset_after("\x0e"), NO_RULE);
	ck_assert_int_eq(offset_after("\x0b"), NO_RULE);
}

static struct mapped_file *open_self(struct file_cache *cache)
{
	return file_cache_get(cache, open("/proc/self/exe", O_RDONLY | O_CLOEXEC), "self");
}

TEST(entries_that_are_read_as_needed_give_the_same_rules)
{
	struct file_cache *caches[] = { file_cache_new(), file_cache_new() };
	struct mapped_file *as_needed = open_self(caches[0]);
	struct mapped_file *at_once = open_self(caches[1]);
	const GElf_Shdr *text = elf_file_section(at_once->elf, ".text");
	size_t found = 0;

	at_once->elf->frame_table_address = 0;
	for (uint64_t address = text->sh_addr; address < text->sh_addr + text->sh_size;
	     address += 61) {
		const struct rule *rule = cfi_rule_in_file(as_needed, address);
		const struct rule *right = cfi_rule_in_file(at_once, address);

		require(rule ? right && rule->cfa.base == right->cfa.base &&
					rule->cfa.offset == right->cfa.offset &&
					rule->value_count == right->value_count
			     : !right,
			"the rules at %#lx differ", address);
		found += rule != NULL;
	}
	ck_assert_uint_gt(found, 1000);
	mapped_file_unref(as_needed);
	mapped_file_unref(at_once);
	file_cache_free(caches[0]);
	file_cache_free(caches[1]);
}

static size_t count_rules(struct mapped_file *file)
{
	const GElf_Shdr *text = elf_file_section(file->elf, ".text");
	size_t count = 0;

	for (uint64_t offset = 0; offset < text->sh_size; offset += 257)
		count += cfi_rule_in_file(file, text->sh_addr + offset) != NULL;
	return count;
}

static struct mapped_file *open_copy_of_self(struct file_cache *cache, bool has_wrong_table)
{
	g_autoptr(GMappedFile) self = g_mapped_file_new("/proc/self/exe", FALSE, NULL);
	int fd = memory_file(g_mapped_file_get_contents(self), g_mapped_file_get_length(self));
	struct elf_file *elf = elf_file_open(dup(fd));

	if (has_wrong_table)
		overwrite(fd, elf_file_section(elf, ".eh_frame_hdr")->sh_offset + sizeof(uint32_t),
			  &(int32_t){ 8 }, sizeof(int32_t));
	elf_file_free(elf);
	return file_cache_get(cache, fd, "copy");
}

TEST_ROUNDS(a_touch_or_a_table_about_other_frames_costs_no_rule, 2)
{
	struct file_cache *cache = file_cache_new();
	struct mapped_file *original = open_self(cache);
	struct mapped_file *copy = open_copy_of_self(cache, round);

	overwrite(copy->elf->fd, 0, "", 0);
	ck_assert_uint_eq(count_rules(copy), count_rules(original));
	mapped_file_unref(original);
	mapped_file_unref(copy);
	file_cache_free(cache);
}

TEST(another_build_in_a_files_place_gives_no_rule)
{
	struct file_cache *cache = file_cache_new();
	struct mapped_file *copy = open_copy_of_self(cache, false);

	overwrite(copy->elf->fd, copy->elf->build_id_offset, "another", 7);
	ck_assert_uint_eq(count_rules(copy), 0);
	mapped_file_unref(copy);
	file_cache_free(cache);
}

TEST_ROUNDS(either_the_sections_or_the_table_may_be_missing, 2)
{
	struct file_cache *cache = file_cache_new();
	struct mapped_file *file = open_self(cache);

	if (round)
		file->elf->frame_table_address = 0;
	else
		g_array_set_size(file->elf->sections, 0);
	ck_assert_ptr_nonnull(cfi_rule_in_file(file, file->elf->entry));
	ck_assert_uint_eq(native_names_bounds(file->names, file->elf->entry + 1).start,
			  file->elf->entry);
	mapped_file_unref(file);
	file_cache_free(cache);
}
