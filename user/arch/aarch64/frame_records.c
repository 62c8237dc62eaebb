#include "user/arch/aarch64/frame_records.h"

#define SP_NUMBER 31

/* ld1 and st1 of one to four whole vectors. */
static bool follow_vectors(uint32_t word, int64_t *sp)
{
	static const uint8_t counts[16] = { [7] = 1, [10] = 2, [6] = 3, [2] = 4 };
	int64_t count = counts[bits_of(word, 12, 4)];

	*sp += count * (bits_of(word, 30, 1) ? 16 : 8);
	return count && bits_of(word, 16, 5) == SP_NUMBER;
}

bool follow_sp(uint32_t word, int64_t *sp)
{
	unsigned int size = bits_of(word, 30, 2);

	if ((word & 0xbf8003ff) == 0x910003ff) { /* add or sub sp, sp, #n */
		int64_t amount = (int64_t)bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1);

		*sp += bits_of(word, 30, 1) ? -amount : amount;
	} else if ((word & 0x3a8003e0) == 0x288003e0) { /* a pair is pushed or popped */
		*sp += signed_bits_of(word, 15, 7) *
		       (4 << (bits_of(word, 26, 1) ? size : size / 2));
	} else if ((word & 0x3b2007e0) == 0x380007e0) { /* one register is */
		*sp += signed_bits_of(word, 12, 9);
	} else if ((word & 0xbfa003e0) == 0x0c8003e0) {
		return follow_vectors(word, sp);
	} else if ((word & 0xbf80001f) == 0x9100001f || (word & 0xbfe0001f) == 0x8b20001f ||
		   (word & 0xff80001f) == 0x9200001f || (word & 0xffa0f81f) == 0x0420501f) {
		return false; /* any other add, sub, and or addvl that writes sp */
	}
	return true;
}
