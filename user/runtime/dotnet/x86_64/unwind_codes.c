#include "resolve/base/byte_reader.h"
#include "user/runtime/dotnet/processor.h"

#define UNWIND_VERSION_MASK 7
#define UNWIND_IS_CHAINED 0x20
#define MACHINE_REGISTERS 16
#define MAX_STUB_PUSHES 4
#define MAX_FRAME_SIZE GIB

enum operation {
	PUSH = 0,
	ALLOCATE_LARGE = 1,
	ALLOCATE_SMALL = 2,
	SET_FRAME_POINTER = 3,
	SAVE = 4,
	SAVE_FAR = 5,
	SET_FRAME_POINTER_FAR = 11,
};

/* Offsets count from the base, which is sp unless the function has set a frame register. */
struct frame_shape {
	uint8_t base;
	int64_t top;
	uint64_t saved;
	int64_t slots[REGISTER_COUNT];
};

/* These are in the order in which instructions number them. */
static const uint8_t registers[MACHINE_REGISTERS] = {
	CPU_AX, CPU_CX, CPU_DX, CPU_BX, CPU_SP, CPU_FP, CPU_SI, CPU_DI,
	CPU_8,	CPU_9,	CPU_10, CPU_11, CPU_12, CPU_13, CPU_14, CPU_15,
};

static void note_saved(struct frame_shape *shape, unsigned int number, int64_t slot)
{
	shape->saved |= REGISTER_BIT(registers[number]) & CALLEE_SAVED_REGISTERS;
	shape->slots[registers[number]] = slot;
}

static void pop(struct frame_shape *shape, unsigned int number)
{
	note_saved(shape, number, shape->top);
	shape->top += (int64_t)WORD_SIZE;
}

static struct rule_value saved_at(uint8_t target, int64_t offset)
{
	return (struct rule_value){
		.target = target, .base = BASE_CFA, .in_memory = true, .offset = (int32_t)offset
	};
}

static struct rule *rule_of(const struct frame_shape *shape)
{
	int64_t cfa = shape->top + (int64_t)WORD_SIZE;
	struct rule_value values[REGISTER_COUNT] = { saved_at(CPU_PC, -(int64_t)WORD_SIZE) };
	size_t count = 1;

	if (cfa <= 0 || cfa > (int64_t)MAX_FRAME_SIZE)
		return NULL;
	for (uint64_t left = shape->saved; left; left &= left - 1)
		values[count++] = saved_at((uint8_t)__builtin_ctzll(left),
					   shape->slots[__builtin_ctzll(left)] - cfa);
	return rule_new(&(struct rule){ .kept_registers = CALLEE_SAVED_REGISTERS & ~shape->saved,
					.cfa = { .base = shape->base, .offset = (int32_t)cfa } },
			values, count);
}

size_t dotnet_unwind_size(const uint8_t header[UNWIND_HEADER_SIZE])
{
	return UNWIND_HEADER_SIZE + (size_t)2 * header[2];
}

static int64_t take_operand(struct byte_reader *reader, enum operation operation, unsigned int info,
			    uint8_t frame)
{
	switch (operation) {
	case ALLOCATE_SMALL:
		return (int64_t)(info + 1) * 8;
	case ALLOCATE_LARGE:
		return info ? byte_reader_u32(reader)
			    : (int64_t)byte_reader_unsigned(reader, 2) * 8;
	case SAVE:
		return (int64_t)byte_reader_unsigned(reader, 2) * 8;
	case SAVE_FAR:
		return byte_reader_u32(reader);
	case SET_FRAME_POINTER:
		return (int64_t)(frame >> 4) * 16;
	case SET_FRAME_POINTER_FAR:
		return (int64_t)byte_reader_u32(reader) * 16;
	default:
		reader->failed |= operation != PUSH;
		return 0;
	}
}

/*
 * The codes undo the prologue, from its end. Those of a method that on-stack replacement has made
 * go on to undo the frame that it took over, so that the method is seen once.
 */
static bool undo_prologue(struct bytes unwind_info, uint64_t offset, struct frame_shape *shape)
{
	struct byte_reader reader = { .bytes = unwind_info.data, .size = unwind_info.size };
	const uint8_t *header = byte_reader_take(&reader, UNWIND_HEADER_SIZE);

	*shape = (struct frame_shape){ .base = CPU_SP };
	if (!header || (*header & UNWIND_VERSION_MASK) != 1 || *header & UNWIND_IS_CHAINED)
		return false;
	while (byte_reader_left(&reader) && !reader.failed) {
		bool has_run = byte_reader_u8(&reader) <= offset;
		uint8_t code = byte_reader_u8(&reader);
		enum operation operation = code % 16;
		int64_t operand = take_operand(&reader, operation, code >> 4, header[3]);

		if (!has_run)
			continue;
		if (operation == PUSH)
			pop(shape, code >> 4);
		else if (operation == SAVE || operation == SAVE_FAR)
			note_saved(shape, code >> 4, shape->top + operand);
		else if (operation == ALLOCATE_SMALL || operation == ALLOCATE_LARGE)
			shape->top += operand;
		else
			*shape = (struct frame_shape){ .base = registers[header[3] % 16],
						       .top = -operand };
	}
	return !reader.failed;
}

struct rule *dotnet_rule_in_body(struct bytes unwind_info, uint64_t offset)
{
	struct frame_shape shape;

	return undo_prologue(unwind_info, offset, &shape) ? rule_of(&shape) : NULL;
}

bool dotnet_frame_is_unoptimised(struct bytes unwind_info)
{
	struct frame_shape shape;

	return undo_prologue(unwind_info, UINT8_MAX, &shape) && shape.saved == REGISTER_BIT(CPU_FP);
}

/* Tells whether the instruction is a return or a tail call. */
static bool leaves_function(struct byte_reader *reader, uint8_t prefix, uint8_t opcode, uint64_t pc,
			    uint64_t start, uint64_t end)
{
	if (opcode == 0xe9 || opcode == 0xeb) { /* jmp rel32; jmp rel8 */
		uint64_t target = pc + (uint64_t)byte_reader_signed(reader, opcode == 0xe9 ? 4 : 1);

		target += reader->position;
		return !reader->failed && (target <= start || target >= end);
	}
	if (opcode != 0xff)
		return opcode == 0xc3; /* ret */

	uint8_t operand = byte_reader_u8(reader);

	/* Only a switch jumps through a register with no REX.W. */
	return (operand & 0x38) == 0x20 && (operand < 0xc0 || prefix & 8);
}

/* The compiler pops nowhere but in an epilogue, after the one instruction that frees the locals. */
struct rule *dotnet_rule_in_epilogue(struct bytes code, uint64_t pc, uint64_t start, uint64_t end)
{
	struct byte_reader reader = { .bytes = code.data, .size = code.size };
	struct frame_shape shape = { .base = CPU_SP };

	for (;;) {
		uint8_t opcode = byte_reader_u8(&reader);
		uint8_t prefix = (opcode & 0xf0) == 0x40 ? opcode : 0; /* REX */

		if (prefix)
			opcode = byte_reader_u8(&reader);
		if ((opcode & 0xf8) != 0x58) /* pop */
			return leaves_function(&reader, prefix, opcode, pc, start, end)
				       ? rule_of(&shape)
				       : NULL;
		pop(&shape, (prefix & 1U) * 8 + opcode % 8);
	}
}

/* A stub has no frame, but may have pushed a few words, none of which is a return address. */
enum step dotnet_leave_stub(struct code_stepper *stepper, struct cursor *cursor)
{
	for (uint64_t pushed = 0; pushed <= MAX_STUB_PUSHES; pushed++) {
		struct cursor caller = *cursor;

		if (cursor_return_from(&caller, cursor_sp(cursor) + pushed * WORD_SIZE) &&
		    code_stepper_is_return_address(stepper, cursor, cursor_pc(&caller))) {
			*cursor = caller;
			return STEP_CALLER;
		}
	}
	return STEP_FAILED;
}
