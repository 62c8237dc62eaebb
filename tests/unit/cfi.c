/* Unwind information that would cost libdw too much, and files that have theirs in odd ways. */
#include "user/unwind/cfi.h"

#include <dwarf.h>
#include <fcntl.h>

#include "tests/unit/unit.h"

#define CODE_SIZE 32
#define NO_RULE (-1)

/* The offset of the frame from sp, after a function's entry that starts with the program. */
static int offset_after(const char *program)
{
	static const uint8_t common[] = { 20,
					  0,
					  0,
					  0,
					  0,
					  0,
					  0,
					  0,
					  1,
					  'z',
					  'R',
					  0,
					  1,
					  0x78,
					  CPU_PC,
					  1,
					  DW_EH_PE_udata4,
					  DW_CFA_def_cfa,
					  CPU_SP,
					  8,
					  DW_CFA_offset | CPU_PC,
					  1,
					  0,
					  0 };
	const uint32_t function[] = { 13 + (uint32_t)strlen(program), sizeof(common) + 4, 0,
				      CODE_SIZE };
	GString *frames = g_string_new_len((const char *)common, sizeof(common));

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

TEST_ROUNDS(either_the_sections_or_the_table_may_be_missing, 2)
{
	struct file_cache *cache = file_cache_new();
	struct mapped_file *file =
		file_cache_get(cache, open("/proc/self/exe", O_RDONLY | O_CLOEXEC), "self");

	if (round)
		file->elf->frame_table_address = 0;
	else
		g_array_set_size(file->elf->sections, 0);
	ck_assert_ptr_nonnull(cfi_rule_in_file(file, file->elf->entry));
	mapped_file_unref(file);
	file_cache_free(cache);
}
