#include "user/arch/x86_64/emulator.h"

#define NO_REGISTER CPU_PC

static const struct symbolic_value unknown = { 0 };

static unsigned int number_of(ZydisRegister reg)
{
	/* Zydis lists the registers in the order of their encoding. */
	static const uint8_t numbers[] = { CPU_AX, CPU_CX, CPU_DX, CPU_BX, CPU_SP, CPU_FP,
					   CPU_SI, CPU_DI, CPU_8,  CPU_9,  CPU_10, CPU_11,
					   CPU_12, CPU_13, CPU_14, CPU_15 };
	unsigned int index = reg - ZYDIS_REGISTER_RAX;

	return index < G_N_ELEMENTS(numbers) ? numbers[index] : NO_REGISTER;
}

/* Returns NO_REGISTER unless the operand is a whole 64-bit general register. */
static unsigned int whole_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
							    : NO_REGISTER;
}

bool instruction_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction->decoded,
						   instruction->operands));
}

static struct symbolic_value address_of(const struct machine *machine,
					const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index ||
	    number_of(operand->mem.base) == NO_REGISTER)
		return unknown;
	return value_plus(machine->registers[number_of(operand->mem.base)],
			  operand->mem.disp.value);
}

static void push(struct machine *machine, struct symbolic_value value)
{
	machine->registers[CPU_SP] = value_plus(machine->registers[CPU_SP], -(int64_t)WORD_SIZE);
	machine_store(machine, machine->registers[CPU_SP], value);
	machine->pushed_last = value;
}

static void pop(struct machine *machine, unsigned int number)
{
	struct symbolic_value value = machine_load(machine, machine->registers[CPU_SP]);

	machine->registers[CPU_SP] = value_plus(machine->registers[CPU_SP], WORD_SIZE);
	if (number != NO_REGISTER)
		machine->registers[number] = value;
}

static void forget_written_registers(struct machine *machine, const struct instruction *instruction)
{
	for (unsigned int i = 0; i < instruction->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;

		unsigned int number = number_of(ZydisRegisterGetLargestEnclosing(
			ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));

		if (number != NO_REGISTER)
			machine->registers[number] = unknown;
	}
}

/* Returns false if it is not a move of a whole word to or from a register. */
static bool apply_move(struct machine *machine, const ZydisDecodedOperand *operands)
{
	unsigned int to = whole_register(&operands[0]);
	unsigned int from = whole_register(&operands[1]);

	if (to != NO_REGISTER && from != NO_REGISTER)
		machine->registers[to] = machine->registers[from];
	else if (to != NO_REGISTER)
		machine->registers[to] = machine_load(machine, address_of(machine, &operands[1]));
	else if (from != NO_REGISTER)
		machine_store(machine, address_of(machine, &operands[0]), machine->registers[from]);
	return to != NO_REGISTER || from != NO_REGISTER;
}

static void apply(struct machine *machine, const struct instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
	unsigned int first =
		instruction->decoded.operand_count ? whole_register(operands) : NO_REGISTER;
	struct symbolic_value *registers = machine->registers;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		push(machine, first != NO_REGISTER && mnemonic == ZYDIS_MNEMONIC_PUSH
				      ? registers[first]
				      : unknown);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		pop(machine, mnemonic == ZYDIS_MNEMONIC_POP ? first : NO_REGISTER);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		registers[CPU_SP] = registers[CPU_FP];
		pop(machine, CPU_FP);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA && first != NO_REGISTER) {
		registers[first] = address_of(machine, &operands[1]);
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   first != NO_REGISTER && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		int64_t amount = operands[1].imm.value.s;

		registers[first] = value_plus(registers[first],
					      mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount);
	} else if (mnemonic != ZYDIS_MNEMONIC_MOV || !apply_move(machine, operands)) {
		forget_written_registers(machine, instruction);
	}
}

static enum flow flow_of(const struct instruction *instruction)
{
	bool is_direct = instruction->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	switch (instruction->decoded.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return instruction->decoded.opcode == 0xc3 || instruction->decoded.opcode == 0xc2
			       ? FLOW_RETURN
			       : FLOW_UNKNOWN;
	case ZYDIS_CATEGORY_COND_BR:
		return is_direct ? FLOW_BRANCH : FLOW_NEXT;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return is_direct ? FLOW_JUMP : FLOW_UNKNOWN;
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_UNKNOWN;
	default:
		/* 00 00 decodes, but is unused memory. */
		return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_UD2 ||
				       instruction->decoded.mnemonic == ZYDIS_MNEMONIC_HLT ||
				       (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_ADD &&
					!instruction->decoded.opcode &&
					instruction->decoded.length == 2)
			       ? FLOW_UNKNOWN
			       : FLOW_NEXT;
	}
}

enum flow machine_step(struct machine *machine, struct machine_code *code, uint64_t *target)
{
	struct instruction instruction;
	size_t size;
	const uint8_t *bytes = code->at(code, machine->pc, ZYDIS_MAX_INSTRUCTION_LENGTH, &size);

	if (!instruction_decode(bytes, size, &instruction))
		return FLOW_UNKNOWN;

	enum flow flow = flow_of(&instruction);

	machine->pc += instruction.decoded.length;
	if (flow != FLOW_RETURN)
		machine->pushed_last = unknown;
	if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
		*target = machine->pc + (uint64_t)instruction.operands[0].imm.value.s;
	if (flow == FLOW_NEXT)
		apply(machine, &instruction);
	if (flow == FLOW_CALL)
		machine_call(machine);
	return flow;
}
