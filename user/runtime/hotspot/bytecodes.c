#include "user/runtime/hotspot/bytecodes.h"

#include "resolve/base/byte_reader.h"

enum opcode {
	IINC = 132,
	TABLESWITCH = 170,
	LOOKUPSWITCH = 171,
	WIDE = 196,
	FAST_LINEARSWITCH = 228,
	FAST_BINARYSWITCH = 229,
};

/*
 * By opcode, 16 to a row; 0 for a call, a breakpoint or a length that varies. From 203 on they are
 * HotSpot's own. Where it fuses two, the second is still in place, and counts by itself.
 */
static const char lengths[] = "1111111111111111"
			      "2323322222111111"
			      "1111111111111111"
			      "1111112222211111"
			      "1111111111111111"
			      "1111111111111111"
			      "1111111111111111"
			      "1111111111111111"
			      "1111311111111111"
			      "1111111113333333"
			      "3333333332001111"
			      "1133330000032311"
			      "3311043355033333"
			      "3333333333331111"
			      "22200023103312";

static int64_t read_operand(struct byte_reader *reader)
{
	return (int32_t)GUINT32_SWAP_LE_BE(byte_reader_u32(reader));
}

/* A switch's operands are aligned, and start with the default target. */
static int64_t switch_length(const uint8_t *code, size_t size, size_t at)
{
	struct byte_reader reader = { .bytes = code, .size = size };
	size_t operands = (at + 4) & ~(size_t)3;

	byte_reader_seek(&reader, operands + 4);

	int64_t first = read_operand(&reader);
	int64_t words = code[at] == TABLESWITCH ? 4 + read_operand(&reader) - first : 2 + 2 * first;

	return reader.failed ? 0 : (int64_t)(operands - at) + 4 * words;
}

static int64_t length_at(const uint8_t *code, size_t size, size_t at)
{
	switch (code[at]) {
	case TABLESWITCH:
	case LOOKUPSWITCH:
	case FAST_LINEARSWITCH:
	case FAST_BINARYSWITCH:
		return switch_length(code, size, at);
	case WIDE:
		return at + 1 < size && code[at + 1] == IINC ? 6 : 4;
	default:
		return code[at] < sizeof(lengths) - 1 ? lengths[code[at]] - '0' : 0;
	}
}

bool bytecodes_may_call(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at < size;) {
		int64_t length = length_at(code, size, at);

		if (length <= 0 || (uint64_t)length > size - at)
			return true;
		at += (size_t)length;
	}
	return false;
}
