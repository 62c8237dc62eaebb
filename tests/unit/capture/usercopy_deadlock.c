#include "user/capture/usercopy_deadlock.h"
#include "tests/unit/unit.h"

#define FIELD_OFFSET 0xb58
#define LOOKUP "900 T find_vmap_area\n"

/* At 0x10 is code without the fix, at 0x20 code with it, and at 0x30 a static key that is on. */
static const uint8_t kernel[0x40] = {
#ifdef __x86_64__
	[0x10] = 0x8b, 0x80, 0x5c, 0x0b, 0x00, 0x00, /* mov 0xb5c(%rax), %eax */
	0x0f,	       0x84, 0x58, 0x0b, 0x00, 0x00, /* je .+0xb58 */
	[0x20] = 0x90,				     /* nop */
	0x8b,	       0x80, 0x58, 0x0b, 0x00, 0x00, /* mov 0xb58(%rax), %eax */
#else
	[0x10] = 0x00, 0x5c, 0x4b, 0xb9, /* ldr w0, [x0, #0xb5c] */
	0xe0,	       0x5b, 0x4b, 0xb9, /* ldr w0, [sp, #0xb58] */
	[0x24] = 0x20, 0x58, 0x4b, 0xb9, /* ldr w0, [x1, #0xb58] */
#endif
	[0x30] = 1,
};

static uint64_t read_word(void *context G_GNUC_UNUSED, uint64_t address)
{
	uint64_t word = 0;

	if (address + sizeof(word) <= sizeof(kernel))
		memcpy(&word, kernel + address, sizeof(word));
	return word;
}

static enum usercopy_verdict judge(const char *kallsyms)
{
	autoclose int fd = text_file(kallsyms);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	autofree_symbols struct kernel_symbols symbols = kernel_symbols_read(path);

	return judge_usercopy(&symbols,
			      &(struct kernel_memory){ .read_word = read_word,
						       .pagefault_disabled_offset = FIELD_OFFSET });
}

TEST(a_check_that_ignores_page_faults_can_deadlock)
{
	ck_assert(judge("10 T __check_object_size\n20 t other\n" LOOKUP) == USERCOPY_CAN_DEADLOCK);
	ck_assert(
		judge("10 T __check_object_size\n20 t other\n38 d bypass_usercopy_checks\n" LOOKUP) ==
		USERCOPY_CAN_DEADLOCK);
}

TEST(the_fix_is_found_in_any_part_of_the_check)
{
	ck_assert(judge("20 T __check_object_size\n" LOOKUP) == USERCOPY_IS_SAFE);
	ck_assert(judge("10 T __check_object_size\n20 t check_heap_object\n" LOOKUP) ==
		  USERCOPY_IS_SAFE);
	ck_assert(judge("10 T __check_object_size\n20 t __check_object_size.part.0\n" LOOKUP) ==
		  USERCOPY_IS_SAFE);
}

TEST(a_kernel_that_does_not_look_up_copies_is_safe)
{
	ck_assert(judge("0 T __check_object_size\n0 t find_vmap_area\n") == USERCOPY_IS_SAFE);
	ck_assert(judge("0 T find_vmap_area\n") == USERCOPY_IS_SAFE);
	ck_assert(
		judge("10 T __check_object_size\n20 t other\n30 d bypass_usercopy_checks\n" LOOKUP) ==
		USERCOPY_IS_SAFE);
}

TEST(a_kernel_that_cannot_be_examined_is_not_called_safe)
{
	ck_assert(judge("0 T __check_object_size\n0 T find_vmap_area\n") == USERCOPY_IS_HIDDEN);
	ck_assert(judge("") == USERCOPY_IS_HIDDEN);
}
