/* The opcodes are those of V8 13.6. */
#include "user/runtime/v8/translations.h"

#define MAX_OPERATIONS 2000000

enum opcode {
	LAST_FUNCTION_FRAME = 1,
	BEGIN_WITHOUT_FEEDBACK = 14,
	BEGIN_WITH_FEEDBACK = 15,
	COPY_FROM_BASE = 44, /* those above it copy too, and have the count in them */
};

static const uint8_t operand_counts[COPY_FROM_BASE + 1] = {
	6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
	1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1,
};

struct operation {
	uint8_t opcode;
	uint64_t operands[3];
};

static struct operation read_operation(struct byte_reader *reader)
{
	struct operation operation = { .opcode = byte_reader_u8(reader) };

	if (operation.opcode > COPY_FROM_BASE)
		return (struct operation){ .opcode = COPY_FROM_BASE,
					   .operands = { operation.opcode - COPY_FROM_BASE - 1U } };
	for (size_t i = 0; i < operand_counts[operation.opcode]; i++) {
		uint64_t operand = byte_reader_leb128(reader);

		if (i < G_N_ELEMENTS(operation.operands))
			operation.operands[i] = operand;
	}
	return operation;
}

static bool is_beginning(struct operation operation)
{
	return operation.opcode == BEGIN_WITHOUT_FEEDBACK ||
	       operation.opcode == BEGIN_WITH_FEEDBACK;
}

static uint32_t intern_call(struct translations *translations, struct inlined_call call)
{
	GArray *calls = translations->calls;

	for (guint i = calls->len; i-- > 0; translations->work++) {
		if (!memcmp(&g_array_index(calls, struct inlined_call, i), &call, sizeof(call)))
			return i;
	}
	g_array_append_val(calls, call);
	return calls->len - 1;
}

/* A translation may copy operations from the same places in an earlier one, its base. */
bool translation_read(struct translations *translations, size_t position,
		      struct resume_point *point)
{
	struct byte_reader reader = translations->all;
	struct byte_reader base = translations->all;
	struct inlined_call next = { 0 };
	uint64_t to_copy = 0;

	byte_reader_seek(&reader, position);

	struct operation operation = read_operation(&reader);

	if (!is_beginning(operation))
		return false;

	uint64_t frame_count = operation.operands[2] >> 1;

	byte_reader_seek(&base, position - operation.operands[0]);
	read_operation(&base);
	while (to_copy || byte_reader_left(&reader)) {
		if (translations->work++ > MAX_OPERATIONS)
			return false;
		if (!to_copy) {
			operation = read_operation(&reader);
			if (is_beginning(operation))
				break;
			to_copy = operation.opcode == COPY_FROM_BASE ? operation.operands[0] : 0;
		}

		struct operation in_base = read_operation(&base);

		if (to_copy) {
			if (base.failed)
				return false;
			operation = in_base;
			to_copy--;
		}
		if (operation.opcode > LAST_FUNCTION_FRAME)
			continue;
		if (next.depth == MAX_INLINING_DEPTH)
			return false;
		/* The low bit of an operand is its sign. */
		next.literal = (uint32_t)(operation.operands[1] >> 1);
		point->call = intern_call(translations, next);
		point->bytecode = operation.operands[0] & 1 ? 0 : (operation.operands[0] >> 1) + 1;
		next = (struct inlined_call){ .caller = point->call,
					      .bytecode = point->bytecode,
					      .depth = next.depth + 1 };
		if (next.depth == frame_count)
			break;
	}
	return next.depth && !reader.failed;
}
