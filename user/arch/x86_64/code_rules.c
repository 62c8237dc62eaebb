/* Derives unwind rules by following paths through a function. */
#include "user/arch/paths.h"
#include "user/arch/x86_64/emulator.h"

#define MAX_CALL_LENGTH 8
#define RETURN_ADDRESS                                                                             \
	{                                                                                          \
		.target = CPU_PC, .base = BASE_CFA, .in_memory = true, .offset = -8                \
	}

const struct rule arch_frameless_rule = {
	.kept_registers = CALLEE_SAVED_REGISTERS,
	.cfa = { .base = CPU_SP, .offset = 8 },
	.value_count = 1,
	.values = { RETURN_ADDRESS },
};

const struct rule arch_frame_pointer_rule = {
	.cfa = { .base = CPU_FP, .offset = 16 },
	.value_count = 2,
	.values = { RETURN_ADDRESS, { .target = CPU_FP, .base = CPU_FP, .in_memory = true } },
};

/* The machine is about to return, so its registers are the caller's. */
static struct rule *rule_at_return(const struct machine *machine)
{
	struct symbolic_value sp = machine->registers[CPU_SP];
	struct symbolic_value pc = machine->pushed_last;
	struct symbolic_value cfa = value_plus(sp, WORD_SIZE);
	struct rule_value values[REGISTER_COUNT];
	size_t count = 0;

	if (!pc.known)
		pc = machine_load(machine, sp);
	/*
	 * V8 drops a varying number of arguments between a pop and a push of the return address.
	 * The caller's sp is then lost, but its frame pointer is all that it needs.
	 */
	if (!cfa.known && machine->pushed_last.known)
		cfa = machine_start(0).registers[CPU_SP];
	if (!pc.known || !cfa.known || (cfa.base != CPU_SP && cfa.base != CPU_FP))
		return NULL;
	values[count++] = rule_value_of(pc, CPU_PC);
	for (unsigned int number = 0; number < CPU_PC; number++) {
		/* A register that the path pushes and loads back is not in its slot yet. */
		bool is_unwritten = number != CPU_FP && machine->registers[number].loaded &&
				    machine->homes[number].known;

		if ((CALLEE_SAVED_REGISTERS & REGISTER_BIT(number)) &&
		    machine->registers[number].known && !is_unwritten)
			values[count++] = rule_value_of(machine->registers[number], number);
	}
	return rule_new(&(struct rule){ .cfa = rule_value_of(cfa, CPU_SP) }, values, count);
}

static bool is_at(struct symbolic_value first, struct symbolic_value second)
{
	return !first.loaded && value_is_same(first, second);
}

static struct rule *find_return(const struct machine *before, const struct machine *after,
				enum flow flow, uint64_t frames_are_chained)
{
	if (flow == FLOW_RETURN)
		return rule_at_return(before);
	if (!frames_are_chained || flow != FLOW_NEXT || after->registers[CPU_FP].base != CPU_SP ||
	    !is_at(after->registers[CPU_FP], after->registers[CPU_SP]) ||
	    !is_at(after->registers[CPU_SP], before->registers[CPU_SP]) ||
	    !(value_is_original(before->registers[CPU_FP], CPU_FP) ||
	      before->registers[CPU_FP].loaded))
		return NULL;

	/* mov rbp, rsp: rbp has just been pushed, and the return address is above it. */
	struct machine frameless = *before;

	frameless.pushed_last.known = false;
	frameless.registers[CPU_SP] = value_plus(before->registers[CPU_SP], WORD_SIZE);
	return rule_at_return(&frameless);
}

struct rule *arch_rule_from_epilogue(struct machine_code *code, uint64_t pc, uint64_t end,
				     bool frames_are_chained)
{
	struct exploration search = { .code = code, .end = end, .may_jump_out = true };

	return pc == end ? NULL : explore(&search, pc, find_return, frames_are_chained);
}

/* Values are in terms of the registers at the function's start, where sp is the CFA less 8. */
static struct rule *find_pc(const struct machine *machine,
			    const struct machine *after G_GNUC_UNUSED, enum flow flow G_GNUC_UNUSED,
			    uint64_t pc)
{
	bool has_frame =
		value_is_on_stack(machine->registers[CPU_FP]) && machine->homes[CPU_FP].known;
	unsigned int base = has_frame ? CPU_FP : CPU_SP;
	struct rule_value values[REGISTER_COUNT] = { RETURN_ADDRESS };
	struct rule head = { 0 };
	size_t count = 1;

	/* Code that moves sp by a varying amount may have a copy of it. */
	for (unsigned int number = 0; number < CPU_PC && !machine->registers[base].known;
	     number++) {
		if (value_is_on_stack(machine->registers[number]))
			base = number;
	}
	if (machine->pc != pc || !value_is_on_stack(machine->registers[base]) ||
	    machine->registers[base].offset > 0)
		return NULL;
	head.cfa.base = (uint8_t)base;
	head.cfa.offset = (int32_t)WORD_SIZE - machine->registers[base].offset;
	for (unsigned int number = 0; number < CPU_PC; number++) {
		if (!(CALLEE_SAVED_REGISTERS & REGISTER_BIT(number)))
			continue;
		if (value_is_original(machine->registers[number], number))
			head.kept_registers |= REGISTER_BIT(number);
		else if (value_is_on_stack(machine->homes[number]))
			values[count++] = (struct rule_value){
				.target = (uint8_t)number,
				.base = BASE_CFA,
				.in_memory = true,
				.offset = machine->homes[number].offset - (int32_t)WORD_SIZE,
			};
	}
	return rule_new(&head, values, count);
}

struct rule *arch_rule_from_prologue(struct machine_code *code, uint64_t start, uint64_t end,
				     uint64_t pc)
{
	struct exploration search = { .code = code, .start = start, .end = end };

	return explore(&search, start, find_pc, pc);
}

static struct rule *find_frameless_pc(const struct machine *machine,
				      const struct machine *after G_GNUC_UNUSED,
				      enum flow flow G_GNUC_UNUSED, uint64_t pc)
{
	struct rule head = { .cfa = arch_frameless_rule.cfa,
			     .kept_registers = REGISTER_BIT(CPU_FP) };

	if (machine->pc != pc || machine->registers[CPU_SP].known ||
	    !value_is_original(machine->registers[CPU_FP], CPU_FP))
		return NULL;
	return rule_new(&head, arch_frameless_rule.values, 1);
}

struct rule *arch_rule_from_shifted_stack(struct machine_code *code, uint64_t start, uint64_t end,
					  uint64_t pc)
{
	struct exploration search = { .code = code, .start = start, .end = end };

	return explore(&search, start, find_frameless_pc, pc);
}

enum call_check arch_call_before(struct machine_code *code, uint64_t address)
{
	enum call_check result = CALL_UNREADABLE;

	/* The longest comes first, so that one read serves all the lengths. */
	for (size_t length = MAX_CALL_LENGTH; length >= 2; length--) {
		struct instruction instruction;
		size_t size;
		const uint8_t *bytes = code->at(code, address - length, length, &size);

		if (size < length)
			continue;
		result = CALL_ABSENT;
		/* A call is e8, or ff with a ModRM byte, after at most a REX prefix. */
		if ((bytes[0] == 0xe8 || bytes[0] == 0xff || (bytes[0] & 0xf0) == 0x40) &&
		    instruction_decode(bytes, length, &instruction) &&
		    instruction.decoded.length == length &&
		    instruction.decoded.meta.category == ZYDIS_CATEGORY_CALL)
			return CALL_PRESENT;
	}
	return result;
}

size_t arch_jump_at(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	*target = 0;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &instruction)))
		return 1;
	if (instruction.raw.imm[0].is_relative && instruction.meta.category != ZYDIS_CATEGORY_CALL)
		*target = address + instruction.length + (uint64_t)instruction.raw.imm[0].value.s;
	return instruction.length;
}

bool arch_frame_is_chained(const struct rule *rule, uint64_t sp G_GNUC_UNUSED,
			   uint64_t fp G_GNUC_UNUSED)
{
	return rule_has_same_cfa(rule, &arch_frame_pointer_rule);
}
