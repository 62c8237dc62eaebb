/* Tells from machine code alone where functions, threads, fibers and signal handlers start. */
#include <sys/syscall.h>
#include <sys/ucontext.h>

#include "user/arch/x86_64/emulator.h"

#define MAX_PROLOGUE_DISTANCE 4096
#define MAX_PROLOGUE_SIZE 64
#define MAX_PROLOGUES_TRIED 32
#define MAX_FUNCTION_SIZE (16 * KIB)
#define MAX_STUB_SIZE 96
#define MAX_STUB_INSTRUCTIONS 16
#define MAX_READ_SIZE 512
#define SYSCALL_LENGTH 2
#define DIRECT_CALL_LENGTH 5
#define STACK_ALIGNMENT 16

static bool decode_at(struct machine_code *code, uint64_t pc, struct instruction *instruction)
{
	size_t size;
	const uint8_t *bytes = code->at(code, pc, ZYDIS_MAX_INSTRUCTION_LENGTH, &size);

	return instruction_decode(bytes, size, instruction);
}

static bool is_trap(const struct instruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->decoded.mnemonic;

	return mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 ||
	       mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool leaves(const struct instruction *instruction)
{
	return instruction->decoded.meta.category == ZYDIS_CATEGORY_RET ||
	       instruction->decoded.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
}

static bool is_call(const struct instruction *instruction)
{
	return instruction->decoded.meta.category == ZYDIS_CATEGORY_CALL;
}

static bool is_padding(const struct instruction *instruction)
{
	return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_NOP;
}

/* Tells whether the bytes before `end` can be the last instruction of a function, or padding. */
static bool ends_function(const uint8_t *end, size_t available)
{
	/* These bytes start ret, nop, int3, hlt, jmp, call, ud2 and long nops. */
	static const uint8_t opcodes[] = { 0xc3, 0x90, 0xcc, 0xf4, 0xe9, 0xeb, 0xe8, 0xff, 0x0f };

	for (size_t length = 1; length <= MIN(available, WORD_SIZE); length++) {
		struct instruction last;

		if (memchr(opcodes, *(end - length), sizeof(opcodes)) &&
		    instruction_decode(end - length, length, &last) &&
		    last.decoded.length == length &&
		    (leaves(&last) || is_trap(&last) || is_call(&last) || is_padding(&last)))
			return true;
	}
	return false;
}

/* Fills the buffer's end with the code before pc, and returns how much there was. */
static size_t read_before(struct machine_code *code, uint64_t pc, uint8_t *buffer, size_t size)
{
	size_t filled = 0;

	for (size_t step = MAX_READ_SIZE; step && filled < size;) {
		size_t wanted = MIN(step, size - filled);
		size_t got;
		const uint8_t *bytes = code->at(code, pc - filled - wanted, wanted, &got);

		if (got < wanted) {
			step /= 2;
			continue;
		}
		filled += wanted;
		memcpy(buffer + size - filled, bytes, wanted);
	}
	return filled;
}

static bool follows_function(struct machine_code *code, uint64_t pc)
{
	uint8_t before[WORD_SIZE];

	return ends_function(before + sizeof(before),
			     read_before(code, pc, before, sizeof(before)));
}

bool arch_rule_is_aligned(const struct rule *rule)
{
	return rule->cfa.base != CPU_SP || rule->cfa.offset % STACK_ALIGNMENT == 0;
}

/* Tells whether the code at pc takes stack space before it calls or jumps. */
static bool starts_frame(struct machine_code *code, uint64_t pc)
{
	struct machine machine = machine_start(pc);
	uint64_t target;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++) {
		enum flow flow = machine_step(&machine, code, &target);

		if (flow != FLOW_NEXT && flow != FLOW_BRANCH)
			return false;
		if (!value_is_original(machine.registers[CPU_SP], CPU_SP))
			return machine.registers[CPU_SP].offset < 0;
	}
	return false;
}

struct rule *arch_rule_from_nearest_prologue(struct machine_code *code, uint64_t pc)
{
	uint8_t before[MAX_PROLOGUE_DISTANCE];
	size_t size = read_before(code, pc, before, sizeof(before));
	size_t reach = size;
	struct rule *best = NULL;

	for (size_t back = 1, tried = 0; back <= reach && tried < MAX_PROLOGUES_TRIED; back++) {
		uint64_t start = pc - back;

		if (!ends_function(before + sizeof(before) - back, size - back) ||
		    !starts_frame(code, start))
			continue;

		struct rule *rule =
			arch_rule_from_prologue(code, start, start + MAX_FUNCTION_SIZE, pc);

		tried++;
		if (!rule || !arch_rule_is_aligned(rule)) {
			rule_free(rule);
			continue;
		}
		/* Bytes read backward can mislead, so this may be only the prologue's end. */
		if (!best)
			reach = MIN(size, back + MAX_PROLOGUE_SIZE);
		rule_free(best);
		best = rule;
	}
	return best;
}

struct rule *arch_rule_from_call(struct machine_code *code, uint64_t return_address, uint64_t pc)
{
	struct instruction call;

	if (!decode_at(code, return_address - DIRECT_CALL_LENGTH, &call) || !is_call(&call) ||
	    call.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return NULL;

	uint64_t start = return_address + (uint64_t)call.operands[0].imm.value.s;

	return pc - start < MAX_PROLOGUE_DISTANCE
		       ? arch_rule_from_prologue(code, start, start + MAX_FUNCTION_SIZE, pc)
		       : NULL;
}

/* Returns the length of the instruction at pc if it loads this system call's number, or 0. */
static size_t loads_number(struct machine_code *code, uint64_t pc, uint64_t number)
{
	struct instruction load;

	if (!decode_at(code, pc, &load) || load.decoded.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    load.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    load.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	    load.operands[1].imm.value.u != number ||
	    ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
					     load.operands[0].reg.value) != ZYDIS_REGISTER_RAX)
		return 0;
	return load.decoded.length;
}

static bool is_syscall(struct machine_code *code, uint64_t pc)
{
	size_t size;
	const uint8_t *bytes = code->at(code, pc, SYSCALL_LENGTH, &size);

	return size >= SYSCALL_LENGTH && bytes[0] == 0x0f && bytes[1] == 0x05;
}

bool arch_is_sigreturn(struct machine_code *code, uint64_t address)
{
	size_t length = loads_number(code, address, SYS_rt_sigreturn);

	return length && is_syscall(code, address + length);
}

struct rule *arch_rule_from_sigreturn(struct machine_code *code, uint64_t pc)
{
	static const uint8_t slots[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	/* mov eax, 15 takes five bytes. With rax it takes two more, and ends in the same way. */
	static const uint8_t distances[] = { 0, 5, 7, 9 };
	struct rule_value values[REGISTER_COUNT];
	bool is_inside = false;

	for (size_t i = 0; i < G_N_ELEMENTS(distances); i++)
		is_inside |= arch_is_sigreturn(code, pc - distances[i]);
	if (!is_inside)
		return NULL;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		values[i] = (struct rule_value){
			.target = (uint8_t)i,
			.base = CPU_SP,
			.in_memory = true,
			.offset =
				(int32_t)(offsetof(ucontext_t, uc_mcontext) + slots[i] * WORD_SIZE),
		};
	return rule_new(&(struct rule){ .is_signal_frame = true, .cfa = values[CPU_SP] }, values,
			REGISTER_COUNT);
}

static bool runs_into_end(struct machine_code *code, uint64_t pc, bool may_exit)
{
	struct instruction next;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++, pc += next.decoded.length) {
		/* After a call that never returns, these two belong to the next function. */
		if (!decode_at(code, pc, &next) || leaves(&next) || is_padding(&next) ||
		    next.decoded.mnemonic == ZYDIS_MNEMONIC_PUSH)
			return false;
		if (is_trap(&next) || (may_exit && (loads_number(code, pc, SYS_exit) ||
						    loads_number(code, pc, SYS_exit_group))))
			return true;
	}
	return false;
}

/* Returns the address after the nearest clone before pc, or 0. */
static uint64_t find_clone(struct machine_code *code, uint64_t pc)
{
	uint64_t after = 0;

	for (uint64_t back = SYSCALL_LENGTH; back <= 2 * (uint64_t)MAX_STUB_SIZE; back++) {
		if (back <= MAX_STUB_SIZE && is_syscall(code, pc - back))
			after = pc - back + SYSCALL_LENGTH;
		else if (after && (loads_number(code, pc - back, SYS_clone) ||
				   loads_number(code, pc - back, SYS_clone3)))
			return after;
	}
	return 0;
}

/* The C libraries end their CFI before the system call. */
bool arch_may_be_new_thread(const uint64_t registers[REGISTER_COUNT] G_GNUC_UNUSED)
{
	return false;
}

/* Tells whether the code from start on has no branch and no push, and ends at pc with a call. */
static bool only_calls(struct machine_code *code, uint64_t start, uint64_t pc, bool may_be_direct)
{
	struct instruction next;

	while (start < pc && decode_at(code, start, &next)) {
		start += next.decoded.length;
		if (is_call(&next))
			return start == pc &&
			       (may_be_direct ||
				next.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE);
		if (leaves(&next) || is_trap(&next) ||
		    next.decoded.mnemonic == ZYDIS_MNEMONIC_PUSH ||
		    next.decoded.meta.category == ZYDIS_CATEGORY_COND_BR)
			return false;
	}
	return false;
}

static bool is_trampoline(struct machine_code *code, uint64_t pc, bool ends_in_trap)
{
	uint8_t before[MAX_STUB_SIZE];
	size_t size = read_before(code, pc, before, sizeof(before));

	for (size_t back = 1; back <= size; back++) {
		if (ends_function(before + sizeof(before) - back, size - back) &&
		    only_calls(code, pc - back, pc, ends_in_trap))
			return true;
	}
	return false;
}

unsigned int arch_code_traits(struct machine_code *code, uint64_t pc)
{
	unsigned int traits = runs_into_end(code, pc, false) ? CODE_ENDS_IN_TRAP : 0;

	if (arch_call_before(code, pc) == CALL_ABSENT && follows_function(code, pc) &&
	    !arch_is_sigreturn(code, pc))
		traits |= CODE_IS_ENTRY;
	if (runs_into_end(code, pc, true) && find_clone(code, pc))
		traits |= CODE_STARTS_THREAD;
	if (is_syscall(code, pc - SYSCALL_LENGTH) && find_clone(code, pc) == pc)
		traits |= CODE_FOLLOWS_CLONE;
	if (is_trampoline(code, pc, traits & CODE_ENDS_IN_TRAP))
		traits |= CODE_IS_TRAMPOLINE;
	return traits;
}
