#include "user/runtime/v8/shapes.h"

#include "user/arch/aarch64/encoding.h"

#define ANY_ADDRESS (UINT64_C(1) << 32)

static enum shape_kind kind_of(uint32_t word)
{
	if (is_direct_jump(word))
		return SHAPE_JUMP;
	if (is_indirect_jump(word))
		return SHAPE_INDIRECT_JUMP;
	if (is_return(word))
		return SHAPE_RETURN;
	if (is_trap(word))
		return SHAPE_TRAP;
	return !is_call(word) && branch_target(word, ANY_ADDRESS) ? SHAPE_BRANCH : SHAPE_PLAIN;
}

bool shape_decode(const uint8_t *bytes, size_t size, struct shape *shape)
{
	uint32_t word;

	if (size < sizeof(word))
		return false;
	memcpy(&word, bytes, sizeof(word));
	*shape = (struct shape){ .kind = kind_of(word), .length = INSTRUCTION_SIZE };
	if (shape->kind == SHAPE_JUMP || shape->kind == SHAPE_BRANCH)
		shape->distance = (int64_t)(branch_target(word, ANY_ADDRESS) - ANY_ADDRESS -
					    INSTRUCTION_SIZE);
	/* A pool of constants starts with ldr xzr, whose offset is the number of words that follow.
	 */
	if ((word & 0xff00001f) == 0x5800001f)
		shape->length += bits_of(word, 5, 19) * INSTRUCTION_SIZE;
	return shape->length <= size;
}
