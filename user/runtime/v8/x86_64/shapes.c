/*
 * An instruction's head is what comes before its displacement and its immediates. The head decides
 * the shape, and no head is the start of another, so the decoder's answers are kept by head.
 */
#include "user/runtime/v8/shapes.h"

#include "resolve/base/byte_reader.h"
#include "user/arch/x86_64/emulator.h"

#define CACHED_HEADS 8192
#define MAX_HEAD_SIZE 7

struct head {
	uint64_t key; /* a 1, and then its bytes */
	uint8_t kind;
	uint8_t length;
	uint8_t distance_size;
};

static struct head heads[CACHED_HEADS];

static struct head *slot_of(uint64_t key)
{
	return &heads[hash_pair(key, 0) % CACHED_HEADS];
}

static enum shape_kind kind_of(const ZydisDecodedInstruction *instruction)
{
	bool is_direct = instruction->raw.imm[0].is_relative;

	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return is_direct ? SHAPE_BRANCH : SHAPE_PLAIN;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? SHAPE_JUMP : SHAPE_INDIRECT_JUMP;
	case ZYDIS_CATEGORY_RET:
		return SHAPE_RETURN;
	default:
		return instruction->mnemonic == ZYDIS_MNEMONIC_INT3 ? SHAPE_TRAP : SHAPE_PLAIN;
	}
}

static bool learn_head(const uint8_t *bytes, size_t size, struct head *head)
{
	struct instruction instruction;
	const ZydisDecodedInstruction *decoded = &instruction.decoded;

	if (!instruction_decode(bytes, size, &instruction))
		return false;

	size_t head_size = decoded->raw.disp.size     ? decoded->raw.disp.offset
			   : decoded->raw.imm[0].size ? decoded->raw.imm[0].offset
						      : decoded->length;

	*head = (struct head){ .key = 1, .kind = kind_of(decoded), .length = decoded->length };
	if (head->kind == SHAPE_BRANCH || head->kind == SHAPE_JUMP)
		head->distance_size = decoded->raw.imm[0].size / CHAR_BIT;
	for (size_t i = 0; i < head_size; i++)
		head->key = head->key << CHAR_BIT | bytes[i];
	if (head_size <= MAX_HEAD_SIZE)
		*slot_of(head->key) = *head;
	return true;
}

static bool find_head(const uint8_t *bytes, size_t size, struct head *head)
{
	uint64_t key = 1;

	for (size_t i = 0; i < MIN(size, MAX_HEAD_SIZE); i++) {
		key = key << CHAR_BIT | bytes[i];
		*head = *slot_of(key);
		if (head->key == key)
			return head->length <= size;
	}
	return learn_head(bytes, size, head);
}

bool shape_decode(const uint8_t *bytes, size_t size, struct shape *shape)
{
	struct head head;

	if (!find_head(bytes, size, &head))
		return false;
	*shape = (struct shape){ .kind = head.kind, .length = head.length };
	if (head.distance_size) {
		struct byte_reader reader = { .bytes = bytes + head.length - head.distance_size,
					      .size = head.distance_size };

		shape->distance = byte_reader_signed(&reader, head.distance_size);
	}
	return true;
}
