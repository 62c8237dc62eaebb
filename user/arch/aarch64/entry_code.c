/* Tells from machine code alone where functions, threads, fibers and signal handlers start. */
#include "user/arch/aarch64/emulator.h"
#include "user/arch/aarch64/system_calls.h"

#define MAX_PROLOGUE_DISTANCE 4096
#define MAX_PROLOGUES_TRIED 32
#define MAX_FUNCTION_SIZE (16 * KIB)
#define MAX_STUB_INSTRUCTIONS 24
#define STACK_ALIGNMENT 16
#define WORD_BTI_C 0xd503245fU
/* A signal's frame has the siginfo, and then a ucontext with x0 to x30, sp and pc. */
#define SIGNAL_FRAME_REGISTERS (128 + 184)

static bool leaves(uint32_t word)
{
	return is_return(word) || is_direct_jump(word) || is_indirect_jump(word);
}

/* Tells whether the instruction before pc can be the last of a function, or padding. */
static bool follows_function(struct machine_code *code, uint64_t pc)
{
	uint32_t last = instruction_at(code, pc - INSTRUCTION_SIZE);

	return leaves(last) || is_trap(last) || is_call(last) || last == WORD_NOP;
}

/* The stack is always aligned, but a function that calls must also have saved its return address.
 */
bool arch_rule_is_aligned(const struct rule *rule)
{
	for (size_t i = 0; i < rule->value_count; i++) {
		if (rule->values[i].target == CPU_PC && !rule->values[i].in_memory)
			return false;
	}
	return rule->cfa.base != CPU_SP || rule->cfa.offset % STACK_ALIGNMENT == 0;
}

/* Tells whether the code at pc saves the link register before it calls or jumps. */
static bool starts_frame(struct machine_code *code, uint64_t pc)
{
	struct machine machine = machine_start(pc);
	uint64_t target;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++) {
		enum flow flow = machine_step(&machine, code, &target);

		if (flow != FLOW_NEXT && flow != FLOW_BRANCH)
			return false;
		if (value_is_on_stack(machine.homes[CPU_LR]))
			return machine.homes[CPU_LR].offset < 0;
	}
	return false;
}

struct rule *arch_rule_from_nearest_prologue(struct machine_code *code, uint64_t pc)
{
	size_t tried = 0;

	for (uint64_t back = INSTRUCTION_SIZE;
	     back <= MAX_PROLOGUE_DISTANCE && tried < MAX_PROLOGUES_TRIED;
	     back += INSTRUCTION_SIZE) {
		uint64_t start = pc - back;

		if (!follows_function(code, start) || !starts_frame(code, start))
			continue;

		struct rule *rule =
			arch_rule_from_prologue(code, start, start + MAX_FUNCTION_SIZE, pc);

		if (rule && arch_rule_is_aligned(rule))
			return rule;
		rule_free(rule);
		tried++;
	}
	return NULL;
}

struct rule *arch_rule_from_call(struct machine_code *code, uint64_t return_address, uint64_t pc)
{
	uint32_t call = instruction_at(code, return_address - INSTRUCTION_SIZE);
	uint64_t start = branch_target(call, return_address - INSTRUCTION_SIZE);

	return is_direct_call(call) && pc - start < MAX_PROLOGUE_DISTANCE
		       ? arch_rule_from_prologue(code, start, start + MAX_FUNCTION_SIZE, pc)
		       : NULL;
}

bool arch_is_sigreturn(struct machine_code *code, uint64_t address)
{
	return loads_call_number(instruction_at(code, address), CALL_SIGRETURN) &&
	       instruction_at(code, address + INSTRUCTION_SIZE) == WORD_SYSTEM_CALL;
}

struct rule *arch_rule_from_sigreturn(struct machine_code *code, uint64_t pc)
{
	struct rule_value values[REGISTER_COUNT];

	if (!arch_is_sigreturn(code, pc) && !arch_is_sigreturn(code, pc - INSTRUCTION_SIZE) &&
	    !arch_is_sigreturn(code, pc - 2 * INSTRUCTION_SIZE))
		return NULL;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		values[i] = (struct rule_value){
			.target = (uint8_t)i,
			.base = CPU_SP,
			.in_memory = true,
			.offset = (int32_t)(SIGNAL_FRAME_REGISTERS + i * WORD_SIZE),
		};
	return rule_new(&(struct rule){ .is_signal_frame = true, .cfa = values[CPU_SP] }, values,
			REGISTER_COUNT);
}

/* stp or str to [sp, #-n]!, or sub sp, sp, #n */
static bool takes_stack(uint32_t word)
{
	return (word & 0xffe003e0) == 0xa9a003e0 || (word & 0xfff00fe0) == 0xf8100fe0 ||
	       (word & 0xff8003ff) == 0xd10003ff;
}

static bool runs_into_end(struct machine_code *code, uint64_t pc, bool may_exit)
{
	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++, pc += INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(code, pc);

		/* After a call that never returns, all but the first belong to the next function.
		 */
		if (leaves(word) || !word || word == WORD_NOP || takes_stack(word))
			return false;
		if (is_trap(word) || (may_exit && (loads_call_number(word, CALL_EXIT) ||
						   loads_call_number(word, CALL_EXIT_GROUP))))
			return true;
	}
	return false;
}

/* Returns the address after the nearest clone before pc, or 0. */
static uint64_t find_clone(struct machine_code *code, uint64_t pc)
{
	uint64_t after = 0;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++, pc -= INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(code, pc - INSTRUCTION_SIZE);

		if (word == WORD_SYSTEM_CALL)
			after = pc;
		else if (after && (loads_call_number(word, CALL_CLONE) ||
				   loads_call_number(word, CALL_CLONE3)))
			return after;
	}
	return 0;
}

/* A child of fork has no stack of its own in x1. Only threads are made with clone3. */
bool arch_may_be_new_thread(const uint64_t registers[REGISTER_COUNT])
{
	return !registers[CPU_SYSCALL_RESULT] &&
	       (registers[CPU_X8] == CALL_CLONE3 ||
		(registers[CPU_X8] == CALL_CLONE && registers[CPU_X1] == registers[CPU_SP]));
}

/* glibc's fibers return to this: mov x0, x19; cbnz x0, setcontext; b exit */
static bool ends_fiber(struct machine_code *code, uint64_t pc)
{
	uint32_t first = instruction_at(code, pc);

	if (first == WORD_NOP || first == WORD_BTI_C)
		pc += INSTRUCTION_SIZE;
	return instruction_at(code, pc) == 0xaa1303e0 &&
	       (instruction_at(code, pc + INSTRUCTION_SIZE) & 0xff00001f) == 0xb5000000 &&
	       is_direct_jump(instruction_at(code, pc + 2 * INSTRUCTION_SIZE));
}

/* Tells whether a function starts shortly before pc, takes no stack, and ends there with a call. */
static bool is_trampoline(struct machine_code *code, uint64_t pc, bool may_be_direct)
{
	uint64_t start = pc - INSTRUCTION_SIZE;
	uint32_t call = instruction_at(code, start);

	if (!is_call(call) || (is_direct_call(call) && !may_be_direct))
		return false;
	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++, start -= INSTRUCTION_SIZE) {
		uint32_t word = instruction_at(code, start - INSTRUCTION_SIZE);

		if (follows_function(code, start))
			return true;
		if (takes_stack(word) || branch_target(word, start))
			return false;
	}
	return false;
}

unsigned int arch_code_traits(struct machine_code *code, uint64_t pc)
{
	unsigned int traits =
		runs_into_end(code, pc, false) || ends_fiber(code, pc) ? CODE_ENDS_IN_TRAP : 0;

	if (arch_call_before(code, pc) == CALL_ABSENT && follows_function(code, pc) &&
	    !arch_is_sigreturn(code, pc))
		traits |= CODE_IS_ENTRY;
	if (runs_into_end(code, pc, true) && find_clone(code, pc))
		traits |= CODE_STARTS_THREAD;
	if (find_clone(code, pc) == pc)
		traits |= CODE_FOLLOWS_CLONE;
	if (is_trampoline(code, pc, traits & CODE_ENDS_IN_TRAP))
		traits |= CODE_IS_TRAMPOLINE;
	return traits;
}
