/* Compilers and linkers have many forms for each model, so the code is run on symbolic values. */
#include "user/runtime/interpreter/tls.h"

#include <Zydis/Zydis.h>

#include "user/runtime/interpreter/tls_values.h"

#define MAX_INSTRUCTIONS 64
#define GENERAL_REGISTERS 16

const struct tls_abi tls_abi = {
	.glibc_dtv = 8, .musl_dtv = 8, .lowest_offset = -(int64_t)GIB, .highest_offset = -1
};

struct machine {
	struct value registers[GENERAL_REGISTERS + 1]; /* the last takes writes to all others */
	uint64_t pc;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static const struct value thread_pointer = { .is_known = true, .has_thread_pointer = true };

static struct value *register_of(struct machine *machine, ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;

	return &machine->registers[is_general ? whole - ZYDIS_REGISTER_RAX : GENERAL_REGISTERS];
}

static struct value read_register(struct machine *machine, ZydisRegister name)
{
	if (name == ZYDIS_REGISTER_NONE)
		return constant(0);
	if (name == ZYDIS_REGISTER_RIP)
		return constant(machine->pc);
	if (ZydisRegisterGetClass(name) != ZYDIS_REGCLASS_GPR64)
		return (struct value){ 0 };
	return *register_of(machine, name);
}

static struct value address_of(struct machine *machine, const ZydisDecodedOperandMem *memory)
{
	struct value address = add(
		read_register(machine, memory->base),
		add(read_register(machine, memory->index), constant((uint64_t)memory->disp.value)));

	address.is_known = address.is_known && memory->scale <= 1;
	return memory->segment == ZYDIS_REGISTER_FS ? add(address, thread_pointer) : address;
}

static struct value read_operand(struct machine *machine, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return constant(operand->imm.value.u);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return read_register(machine, operand->reg.value);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return (struct value){ 0 };

	struct value address = address_of(machine, &operand->mem);

	if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
		return address;
	if (is_constant(address))
		return (struct value){ .is_known = true,
				       .model = TLS_INITIAL_EXEC,
				       .slot = address.constant };
	/* The thread pointer points at itself. */
	if (address.is_known && !address.model && !address.constant)
		return thread_pointer;
	return (struct value){ 0 };
}

static struct tls_access access_by(struct machine *machine, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM)
		return (struct tls_access){ 0 };

	struct value address = address_of(machine, &operand->mem);
	int64_t addend = (int64_t)address.constant;

	/* Variables lie below the thread pointer. Above it is the C library's, such as the canary.
	 */
	if (!address.is_known || !address.has_thread_pointer || (!address.model && addend >= 0))
		return (struct tls_access){ 0 };
	return (struct tls_access){
		.model = address.model ? address.model : TLS_LOCAL_EXEC,
		.slot = address.slot,
		.addend = addend,
	};
}

/* A call that is given a fixed address may be one for TLS. The slot's contents will tell. */
static void run_call(struct machine *machine)
{
	static const ZydisRegister scratch[] = {
		ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX,
		ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R8,
		ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11,
	};
	const ZydisDecodedOperand *target = &machine->operands[0];
	bool is_descriptor =
		target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RAX;
	struct value slot =
		*register_of(machine, is_descriptor ? ZYDIS_REGISTER_RAX : ZYDIS_REGISTER_RDI);

	for (size_t i = 0; !is_descriptor && i < G_N_ELEMENTS(scratch); i++)
		*register_of(machine, scratch[i]) = (struct value){ 0 };
	*register_of(machine, ZYDIS_REGISTER_RAX) = (struct value){
		.is_known = is_constant(slot),
		.has_thread_pointer = !is_descriptor,
		.model = is_descriptor ? TLS_DESCRIPTOR : TLS_DYNAMIC,
		.slot = slot.constant,
	};
}

static void run_other(struct machine *machine)
{
	const ZydisDecodedOperand *operands = machine->operands;
	ZydisMnemonic mnemonic = machine->instruction.mnemonic;
	struct value result = { 0 };

	if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA)
		result = read_operand(machine, &operands[1]);
	else if (mnemonic == ZYDIS_MNEMONIC_ADD)
		result = add(read_operand(machine, &operands[0]),
			     read_operand(machine, &operands[1]));
	for (size_t i = 0; i < machine->instruction.operand_count; i++) {
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			*register_of(machine, operands[i].reg.value) =
				i == 0 && operands[i].size == 64 ? result : (struct value){ 0 };
	}
}

/* Conditional jumps are not taken. Returns false where the path ends. */
static bool run(struct machine *machine)
{
	switch (machine->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_INT3:
		return false;
	case ZYDIS_MNEMONIC_JMP:
		machine->pc += (uint64_t)machine->instruction.raw.imm[0].value.s;
		return machine->instruction.raw.imm[0].is_relative;
	case ZYDIS_MNEMONIC_CALL:
		run_call(machine);
		return true;
	default:
		run_other(machine);
		return true;
	}
}

struct tls_access tls_access_of_code(struct machine_code *code, uint64_t function)
{
	struct machine machine = { .pc = function };
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int count = 0; count < MAX_INSTRUCTIONS; count++) {
		size_t size = 0;
		const uint8_t *bytes =
			code->at(code, machine.pc, ZYDIS_MAX_INSTRUCTION_LENGTH, &size);

		if (!size ||
		    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size,
							 &machine.instruction, machine.operands)))
			break;
		machine.pc += machine.instruction.length;
		if (machine.instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
			continue;
		for (size_t i = 0; i < machine.instruction.operand_count_visible; i++) {
			struct tls_access access = access_by(&machine, &machine.operands[i]);

			if (access.model)
				return access;
		}
		if (!run(&machine))
			break;
	}
	return (struct tls_access){ 0 };
}
