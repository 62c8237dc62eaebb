/*
 * Derives unwind rules by following paths through a function. The link register always holds some
 * return address, so no later check would catch a stale one: a rule uses it only on proof.
 */
#include "user/arch/aarch64/emulator.h"
#include "user/arch/paths.h"

#define FRAME_RECORD_SIZE 16

const struct rule arch_frameless_rule = {
	.kept_registers = CALLEE_SAVED_REGISTERS,
	.cfa = { .base = CPU_SP },
	.value_count = 1,
	.values = { { .target = CPU_PC, .base = CPU_LR } },
};

/* The record of x29 and x30 may lie anywhere in its frame. */
const struct rule arch_frame_pointer_rule = {
	.loses_sp = true,
	.cfa = { .base = CPU_FP, .offset = FRAME_RECORD_SIZE },
	.value_count = 2,
	.values = { { .target = CPU_PC, .base = CPU_FP, .in_memory = true, .offset = 8 },
		    { .target = CPU_FP, .base = CPU_FP, .in_memory = true } },
};

static bool is_in_frame(struct symbolic_value value)
{
	return value.known && (value.base == CPU_SP || value.base == CPU_FP);
}

static bool is_return_address(struct symbolic_value value)
{
	return value.known && (value.loaded || (value.base < CPU_SP && !value.offset));
}

/* Returns a rule that leads to the caller's frame pointer and pc, but not to its sp. */
static struct rule *rule_without_sp(struct symbolic_value fp, struct symbolic_value pc)
{
	struct rule_value values[] = { rule_value_of(pc, CPU_PC), rule_value_of(fp, CPU_FP) };
	struct rule head = { .loses_sp = true, .cfa = { .base = CPU_SP } };

	if (!is_return_address(pc) || !is_in_frame(fp))
		return NULL;
	if (pc.loaded)
		head.cfa = rule_value_of(pc, CPU_SP);
	head.cfa.in_memory = false;
	head.cfa.offset += pc.loaded ? (int32_t)WORD_SIZE : 0;
	return rule_new(&head, values, G_N_ELEMENTS(values));
}

/* The machine is about to return, so its registers are the caller's. */
static struct rule *find_return(const struct machine *before G_GNUC_UNUSED,
				const struct machine *machine, enum flow flow,
				uint64_t unused G_GNUC_UNUSED)
{
	struct symbolic_value sp = machine->registers[CPU_SP];
	struct symbolic_value pc = machine->registers[CPU_LR];
	struct rule_value values[REGISTER_COUNT];
	size_t count = 0;

	if (flow != FLOW_RETURN || !is_return_address(pc))
		return NULL;
	/* A JIT's code may drop a varying number of arguments. */
	if (!is_in_frame(sp))
		return rule_without_sp(machine->registers[CPU_FP], pc);
	values[count++] = rule_value_of(pc, CPU_PC);
	for (unsigned int number = CPU_X19; number <= CPU_FP; number++) {
		struct symbolic_value value = machine->registers[number];

		/* A register that the path stores and loads back is not in its slot yet. */
		if (value.known &&
		    (number == CPU_FP || !value.loaded || !machine->homes[number].known))
			values[count++] = rule_value_of(value, number);
	}
	return rule_new(&(struct rule){ .cfa = rule_value_of(sp, CPU_SP) }, values, count);
}

/* mov x29, sp or add x29, sp, #n: the record has just been stored there. */
static struct rule *find_frame_setup(const struct machine *before, const struct machine *after,
				     enum flow flow, uint64_t unused G_GNUC_UNUSED)
{
	struct symbolic_value record = after->registers[CPU_FP];

	if (flow != FLOW_NEXT || !value_is_on_stack(record) ||
	    !(value_is_original(before->registers[CPU_FP], CPU_FP) ||
	      before->registers[CPU_FP].loaded))
		return NULL;
	return rule_without_sp(machine_load(after, record),
			       machine_load(after, value_plus(record, WORD_SIZE)));
}

struct rule *arch_rule_from_epilogue(struct machine_code *code, uint64_t pc, uint64_t end,
				     bool frames_are_chained)
{
	struct exploration search = { .code = code, .end = end, .may_jump_out = true };
	struct rule *rule = pc == end ? NULL : explore(&search, pc, find_return, 0);

	return rule || pc == end || !frames_are_chained ? rule
							: explore(&search, pc, find_frame_setup, 0);
}

/*
 * Another path to the same pc may have changed a register that this one has not. So its slot is
 * preferred for as long as that is in the frame.
 */
static bool find_saved(const struct machine *machine, unsigned int number, unsigned int target,
		       struct rule_value *value)
{
	struct symbolic_value home = machine->homes[number];
	struct symbolic_value sp = machine->registers[CPU_SP];

	*value = (struct rule_value){ .target = (uint8_t)target, .base = (uint8_t)number };
	if (!value_is_on_stack(home) || (value_is_on_stack(sp) && home.offset < sp.offset))
		return value_is_original(machine->registers[number], number);
	value->base = BASE_CFA;
	value->in_memory = true;
	value->offset = home.offset;
	return true;
}

/* Values are in terms of the registers at the function's start, where sp is the CFA. */
static struct rule *find_pc(const struct machine *machine,
			    const struct machine *after G_GNUC_UNUSED, enum flow flow G_GNUC_UNUSED,
			    uint64_t pc)
{
	bool has_frame = value_is_same(machine->registers[CPU_FP], machine->homes[CPU_FP]);
	unsigned int base = has_frame ? CPU_FP : CPU_SP;
	struct rule_value values[REGISTER_COUNT];
	size_t count = 1;

	if (machine->pc != pc || !value_is_on_stack(machine->registers[base]) ||
	    machine->registers[base].offset > 0 || !find_saved(machine, CPU_LR, CPU_PC, values))
		return NULL;
	for (unsigned int number = CPU_X19; number <= CPU_FP; number++)
		count += find_saved(machine, number, number, &values[count]);
	return rule_new(&(struct rule){ .cfa = { .base = (uint8_t)base,
						 .offset = -machine->registers[base].offset } },
			values, count);
}

struct rule *arch_rule_from_prologue(struct machine_code *code, uint64_t start, uint64_t end,
				     uint64_t pc)
{
	struct exploration search = { .code = code, .start = start, .end = end };

	return arch_is_sigreturn(code, start) ? NULL : explore(&search, start, find_pc, pc);
}

static struct rule *find_frameless_pc(const struct machine *machine,
				      const struct machine *after G_GNUC_UNUSED,
				      enum flow flow G_GNUC_UNUSED, uint64_t pc)
{
	if (machine->pc != pc || !value_is_original(machine->registers[CPU_FP], CPU_FP) ||
	    !value_is_original(machine->registers[CPU_LR], CPU_LR))
		return NULL;
	return rule_without_sp(machine->registers[CPU_FP], machine->registers[CPU_LR]);
}

struct rule *arch_rule_from_shifted_stack(struct machine_code *code, uint64_t start, uint64_t end,
					  uint64_t pc)
{
	struct exploration search = { .code = code, .start = start, .end = end };

	return explore(&search, start, find_frameless_pc, pc);
}

enum call_check arch_call_before(struct machine_code *code, uint64_t address)
{
	size_t size;

	code->at(code, address - INSTRUCTION_SIZE, INSTRUCTION_SIZE, &size);
	if (size < INSTRUCTION_SIZE)
		return CALL_UNREADABLE;
	return is_call(instruction_at(code, address - INSTRUCTION_SIZE)) ? CALL_PRESENT
									 : CALL_ABSENT;
}

size_t arch_jump_at(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *target)
{
	uint32_t word = 0;

	if (size >= sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	*target = is_call(word) ? 0 : branch_target(word, address);
	return INSTRUCTION_SIZE;
}

/* A function may save x29 and x30 side by side and yet not point x29 at them. */
bool arch_frame_is_chained(const struct rule *rule, uint64_t sp, uint64_t fp)
{
	for (size_t i = 0; i < rule->value_count && !rule->cfa.expression; i++) {
		const struct rule_value *saved = &rule->values[i];
		bool is_from_cfa = saved->base == BASE_CFA;
		unsigned int base = is_from_cfa ? rule->cfa.base : saved->base;
		int64_t offset = (int64_t)saved->offset + (is_from_cfa ? rule->cfa.offset : 0);

		if (saved->target != CPU_FP || !saved->in_memory || saved->expression)
			continue;
		return base == CPU_FP ? !offset
				      : base == CPU_SP && (!sp || sp + (uint64_t)offset == fp);
	}
	return false;
}
