#include "user/arch/aarch64/encoding.h"
#include "user/runtime/v8/processor.h"

#define MAX_GETTER_INSTRUCTIONS 8

/* It may have a prologue, and then has: adrp xN, page; ldr x0, [xN, #offset] */
uint64_t v8_variable_of_getter(const struct elf_file *file, uint64_t getter)
{
	uint32_t words[MAX_GETTER_INSTRUCTIONS];
	uint64_t page = 0;

	if (elf_file_read(file, getter, words, sizeof(words)) != sizeof(words))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(words) && !is_return(words[i]); i++) {
		if (!page)
			page = adrp_page(words[i], getter + i * INSTRUCTION_SIZE);
		else if ((words[i] & 0xffc0001f) == 0xf9400000)
			return page + bits_of(words[i], 10, 12) * WORD_SIZE;
	}
	return 0;
}
