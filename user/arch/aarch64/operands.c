#include "user/arch/aarch64/operands.h"

#include "user/arch/arch.h"

struct sweep {
	GArray *operands;
	uint64_t addresses[CPU_SP + 1]; /* what each register is known to hold, or 0 */
};

bool may_write_first_register(uint32_t word)
{
	if ((word & 0x0a000000) == 0x08000000) /* loads and stores */
		return !bits_of(word, 26, 1) &&
		       (bits_of(word, 22, 1) ||
			(bits_of(word, 29, 1) && bits_of(word, 28, 1) && bits_of(word, 23, 1)));
	if ((word & 0x1c000000) == 0x14000000) /* branches, and of the rest only mrs */
		return (word & 0xfff00000) == 0xd5300000;
	return (word & 0x1fe00000) != 0x1a400000; /* ccmp */
}

static void add(struct sweep *sweep, enum operand_use use, uint64_t value)
{
	struct operand operand = { .use = use, .value = value };

	g_array_append_val(sweep->operands, operand);
}

/* Returns the address, if the base is known. */
static uint64_t add_offset(struct sweep *sweep, uint32_t word, int64_t offset)
{
	unsigned int number = bits_of(word, 5, 5);
	uint64_t base = sweep->addresses[number];

	if (number != CPU_SP)
		add(sweep, base ? USE_ADDRESS : USE_OFFSET, base + (uint64_t)offset);
	return base ? base + (uint64_t)offset : 0;
}

static void take(struct sweep *sweep, uint32_t word, uint64_t address)
{
	uint64_t result = adrp_page(word, address);

	if (branch_target(word, address)) {
		add(sweep, is_direct_call(word) ? USE_CALL : USE_BRANCH,
		    branch_target(word, address));
	} else if ((word & 0xffc00000) == 0x91000000) { /* add xD, xN, #n */
		result = add_offset(sweep, word, bits_of(word, 10, 12));
	} else if ((word & 0x3f000000) == 0x39000000) { /* ldr and str, at [xN, #n] */
		add_offset(sweep, word, bits_of(word, 10, 12) << bits_of(word, 30, 2));
	} else if ((word & 0x3f200400) == 0x38000400) { /* the same, which move xN */
		add_offset(sweep, word, signed_bits_of(word, 12, 9));
	} else if ((word & 0xff800000) == 0xa9000000) { /* ldp and stp */
		add_offset(sweep, word, signed_bits_of(word, 15, 7) * (int64_t)WORD_SIZE);
		add_offset(sweep, word, (signed_bits_of(word, 15, 7) + 1) * (int64_t)WORD_SIZE);
	}
	if (may_write_first_register(word))
		sweep->addresses[bits_of(word, 0, 5)] = result;
}

GArray *operands_in_code(const uint8_t *code, size_t size, uint64_t address)
{
	struct sweep sweep = { .operands = g_array_new(FALSE, FALSE, sizeof(struct operand)) };
	uint32_t word;

	for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, code + at, sizeof(word));
		take(&sweep, word, address + at);
	}
	return sweep.operands;
}
