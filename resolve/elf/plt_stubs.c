#include "resolve/elf/plt_stubs.h"

#define STUB_SIZE 16
#define SMALL_STUB_SIZE 8
#define JUMP_THROUGH_SLOT "\xff\x25" /* jmp [rip + disp32] */
#define JUMP_SIZE 6

#define ARM64_HEAD_SIZE 32
#define ARM64_GUARDED_STUB_SIZE 24 /* with a bti or an autia1716 */
#define ARM64_NOP 0xd503201fU
#define ARM64_BTI 0xd503245fU
#define ARM64_AUTIA1716 0xd503219fU

static struct plt_stub x86_64_stub_at(const struct elf_file *file, const GElf_Shdr *section,
				      uint64_t address)
{
	struct plt_stub stub = { .size = STUB_SIZE };
	uint8_t code[STUB_SIZE];
	int32_t distance;

	if (elf_file_read(file, section->sh_addr, code, sizeof(code)) == sizeof(code) &&
	    !memcmp(code, JUMP_THROUGH_SLOT, 2) &&
	    !memcmp(code + SMALL_STUB_SIZE, JUMP_THROUGH_SLOT, 2))
		stub.size = SMALL_STUB_SIZE;
	stub.start = address - (address - section->sh_addr) % stub.size;

	size_t size = elf_file_read(file, stub.start, code, stub.size);
	const uint8_t *jump = memmem(code, size, JUMP_THROUGH_SLOT, 2);

	if (!jump || jump + JUMP_SIZE > code + size)
		return stub;
	memcpy(&distance, jump + 2, sizeof(distance));
	stub.slot = stub.start + (uint64_t)(jump - code) + JUMP_SIZE + (uint64_t)distance;
	return stub;
}

static bool is_adrp_x16(uint32_t word)
{
	return (word & 0x9f00001f) == 0x90000010;
}

/* adrp x16, page; ldr x17, [x16, #offset] */
static uint64_t arm64_slot(const uint32_t words[2], uint64_t address)
{
	uint64_t pages = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);
	uint64_t sign = 1 << 20;

	if (!is_adrp_x16(words[0]) || (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	return (((address >> 12) + (pages ^ sign) - sign) << 12) +
	       (words[1] >> 10 & 0xfff) * sizeof(uint64_t);
}

/* The stubs have one size, which the first one tells. */
static struct plt_stub aarch64_stub_at(const struct elf_file *file, const GElf_Shdr *section,
				       uint64_t address)
{
	uint64_t first = section->sh_addr + ARM64_HEAD_SIZE;
	uint32_t words[ARM64_GUARDED_STUB_SIZE / sizeof(uint32_t)] = { 0 };
	struct plt_stub stub = { .size = STUB_SIZE };

	/* Only a table for lazy binding has a head. */
	if (elf_file_read(file, section->sh_addr, words, sizeof(words)) &&
	    is_adrp_x16(words[words[0] == ARM64_BTI]))
		first = section->sh_addr;
	if (address < first)
		return (struct plt_stub){ .start = section->sh_addr, .size = ARM64_HEAD_SIZE };
	elf_file_read(file, first, words, sizeof(words));
	if (words[0] == ARM64_BTI || words[3] == ARM64_AUTIA1716 || words[4] == ARM64_NOP)
		stub.size = ARM64_GUARDED_STUB_SIZE;
	stub.start = address - (address - first) % stub.size;
	if (elf_file_read(file, stub.start, words, stub.size) != stub.size)
		return stub;

	size_t skipped = words[0] == ARM64_BTI;

	stub.slot = arm64_slot(words + skipped, stub.start + skipped * sizeof(*words));
	return stub;
}

struct plt_stub plt_stub_at(const struct elf_file *file, const GElf_Shdr *section, uint64_t address)
{
	GElf_Ehdr header;

	return gelf_getehdr(file->elf, &header) && header.e_machine == EM_AARCH64
		       ? aarch64_stub_at(file, section, address)
		       : x86_64_stub_at(file, section, address);
}
