#include "tests/unit/arch/x86_64/target.h"

#include <unistd.h>

#define CODE_START 0x10000000
#define CODE_SIZE 0x10000
#define STACK_START 0x7ff000000000
#define CALLER_SP (STACK_START + 96 * WORD_SIZE)
#define CALLER_FP (CALLER_SP + 4 * WORD_SIZE)

static uint64_t *word_at(struct mock_target *target, uint64_t address)
{
	return &target->stack[(address - STACK_START) / WORD_SIZE];
}

static uint64_t callers_value(unsigned int number)
{
	return number == CPU_FP ? CALLER_FP : 0x1000 + number;
}

size_t target_write(struct mock_target *target, uint64_t address, const char *hex)
{
	size_t size = 0;

	for (char *next = (char *)hex; *next; size++) {
		uint8_t byte = (uint8_t)g_ascii_strtoull(next, &next, 16);

		overwrite(target->process->memory_fd, address + size, &byte, 1);
	}
	return size;
}

static struct process *process_with_code(void)
{
	struct process *process = process_new(0, NULL);

	add_mapping(process, (struct mapping){ .start = CODE_START,
					       .end = CODE_START + CODE_SIZE,
					       .path = "",
					       .backing = BACKING_JIT });
	process->memory_fd = text_file("");
	require(!ftruncate(process->memory_fd, CODE_START + CODE_SIZE), "cannot make memory");
	return process;
}

struct mock_target *mock_target_new(const struct listing_line *function)
{
	struct mock_target *target = g_new0(struct mock_target, 1);
	uint64_t *registers = target->snapshot.registers;

	target->process = process_with_code();
	target->code = (struct jit_code){ .id = unique_id(), .start = TARGET_FUNCTION };
	for (; function->hex; function++)
		target->code.size +=
			target_write(target, TARGET_FUNCTION + target->code.size, function->hex);
	target_write(target, TARGET_CALLER - 5, "e8 00 01 00 00 90");
	target_write(target, TARGET_DECOY - 5, "e8 00 02 00 00 cc");
	for (size_t i = 0; i < TARGET_STACK_WORDS; i++)
		target->stack[i] = TARGET_DECOY;
	for (unsigned int number = 0; number < CPU_PC; number++)
		registers[number] = callers_value(number);
	registers[CPU_PC] = TARGET_FUNCTION;
	registers[CPU_SP] = CALLER_SP - WORD_SIZE;
	*word_at(target, registers[CPU_SP]) = TARGET_CALLER;
	target->snapshot.stack[0] =
		(struct copied_range){ .address = STACK_START,
				       .size = sizeof(target->stack),
				       .bytes = (const uint8_t *)target->stack };
	return target;
}

void mock_target_free(struct mock_target *target)
{
	jit_name_clear(&target->code.parts);
	process_unref(target->process);
	g_free(target);
}

static void pop(struct mock_target *target, int number)
{
	uint64_t *registers = target->snapshot.registers;

	registers[number] = *word_at(target, registers[CPU_SP]);
	registers[CPU_SP] += WORD_SIZE;
}

void target_run(struct mock_target *target, const struct listing_line *line)
{
	uint64_t *registers = target->snapshot.registers;

	registers[CPU_PC] += (strlen(line->hex) + 1) / 3;
	switch (line->effect) {
	case PUSHES:
		registers[CPU_SP] -= WORD_SIZE;
		*word_at(target, registers[CPU_SP]) = registers[line->operand];
		break;
	case POPS:
		pop(target, line->operand);
		break;
	case CLOBBERS:
		registers[line->operand] = CALLER_FP + 2 * WORD_SIZE;
		break;
	case MOVES_SP:
		registers[CPU_SP] += (uint64_t)line->operand;
		break;
	case ALIGNS_SP:
		registers[CPU_SP] &= (uint64_t)-line->operand;
		break;
	case SETS_FP:
		registers[CPU_FP] = registers[CPU_SP];
		break;
	case LEAVES:
		registers[CPU_SP] = registers[CPU_FP];
		pop(target, CPU_FP);
		break;
	default:
		break;
	}
}

struct cursor target_cursor(const struct mock_target *target, bool is_caller)
{
	struct cursor cursor = cursor_start(target->process, &target->snapshot);

	if (is_caller) {
		cursor.was_interrupted = false;
		cursor.known_registers &=
			CALLEE_SAVED_REGISTERS | REGISTER_BIT(CPU_SP) | REGISTER_BIT(CPU_PC);
	}
	return cursor;
}

struct frame target_frame(struct mock_target *target, const struct cursor *cursor)
{
	struct frame frame =
		frame_locate(target->process, cursor_pc(cursor) - !cursor->was_interrupted,
			     &target->snapshot.moment);

	frame.source = FRAME_TABLE;
	frame.code = &target->code;
	return frame;
}

bool target_is_at_caller(const struct cursor *cursor)
{
	uint64_t value;

	for (unsigned int number = 0; number < CPU_PC; number++) {
		if (number != CPU_SP && cursor_get(cursor, number, &value) &&
		    value != callers_value(number))
			return false;
	}
	return cursor_pc(cursor) == TARGET_CALLER && cursor_sp(cursor) == CALLER_SP &&
	       cursor_get(cursor, CPU_FP, &value);
}
