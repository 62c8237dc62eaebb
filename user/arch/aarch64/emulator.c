/* Only what moves sp, or copies, stores or loads a whole register, is followed exactly. */
#include "user/arch/aarch64/emulator.h"

#include "user/arch/aarch64/system_calls.h"

/* In most fields, the number of sp stands for a register that is always 0. */
#define ZERO_REGISTER CPU_SP
/* A value with this base is its offset. The size of a large frame is put in a register. */
#define BASE_CONSTANT CPU_PC

#define WORD_BR_X16 0xd61f0200U
#define WORD_BR_X17 0xd61f0220U
#define WORD_AUTIA1716 0xd503219fU
#define WORD_LAZY_BINDING 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */

static const struct symbolic_value unknown = { 0 };

uint32_t instruction_at(struct machine_code *code, uint64_t address)
{
	uint32_t word = 0;
	size_t size;
	const uint8_t *bytes = code->at(code, address, sizeof(word), &size);

	if (size >= sizeof(word) && address % INSTRUCTION_SIZE == 0)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static unsigned int first_register(uint32_t word)
{
	return bits_of(word, 0, 5);
}

static unsigned int base_register(uint32_t word)
{
	return bits_of(word, 5, 5);
}

static struct symbolic_value get(const struct machine *machine, unsigned int number)
{
	return number == ZERO_REGISTER ? unknown : machine->registers[number];
}

static void set(struct machine *machine, unsigned int number, struct symbolic_value value)
{
	if (number != ZERO_REGISTER)
		machine->registers[number] = value;
}

static struct symbolic_value constant(int64_t number)
{
	return value_plus((struct symbolic_value){ .known = true, .base = BASE_CONSTANT }, number);
}

static bool is_constant(struct symbolic_value value)
{
	return value.known && value.base == BASE_CONSTANT;
}

/* Serves add and sub in the forms that can name sp. With flags, as in cmp, the result cannot. */
static void add(struct machine *machine, uint32_t word, struct symbolic_value amount)
{
	struct symbolic_value sum = unknown;

	if (bits_of(word, 31, 1) && is_constant(amount))
		sum = value_plus(machine->registers[base_register(word)],
				 bits_of(word, 30, 1) ? -amount.offset : amount.offset);
	/* mov sp, x29 adds 0, and x29 may have been loaded. */
	if ((word & 0xfffffc00) == 0x91000000)
		sum = machine->registers[base_register(word)];
	if (bits_of(word, 29, 1))
		set(machine, first_register(word), sum);
	else
		machine->registers[first_register(word)] = sum;
}

static void apply_immediate(struct machine *machine, uint32_t word)
{
	unsigned int to = first_register(word);
	unsigned int shift = 16 * bits_of(word, 21, 2);
	int64_t half = shift < 32 ? (int64_t)bits_of(word, 5, 16) << shift : INT32_MAX;
	struct symbolic_value old = get(machine, to);

	if ((word & 0x1f800000) == 0x11000000)
		add(machine, word, constant(bits_of(word, 10, 12) << 12 * bits_of(word, 22, 1)));
	else if ((word & 0x7f800000) == 0x52800000) /* movz */
		set(machine, to, constant(half));
	else if ((word & 0x7fe00000) == 0x72a00000 && is_constant(old) && !(old.offset >> 16))
		set(machine, to, value_plus(old, half)); /* movk, lsl #16 */
	else if ((word & 0x1f800000) == 0x12000000 && bits_of(word, 29, 2) != 3)
		machine->registers[to] = unknown; /* and, which may align sp */
	else
		set(machine, to, unknown);
}

static void apply_register(struct machine *machine, uint32_t word)
{
	struct symbolic_value operand = get(machine, bits_of(word, 16, 5));
	bool is_whole = bits_of(word, 10, 5) == 0x18; /* It is neither cut short nor shifted. */

	if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		set(machine, first_register(word), operand);
	else if ((word & 0x1fe00000) == 0x0b200000)
		add(machine, word, is_whole ? operand : unknown);
	/* A signature changes no address, and ccmp writes only the flags. */
	else if ((word & 0xffff8000) != 0xdac10000 && (word & 0x1fe00000) != 0x1a400000)
		set(machine, first_register(word), unknown);
}

/* A load or store of one register, or of two. */
struct transfer {
	unsigned int registers[2];
	size_t count;
	bool is_load;
	bool is_whole; /* Each register is 64 bits wide, and not a vector. */
	int64_t offset;
	bool has_offset;
	bool moves_base;
	bool moves_base_afterward;
};

static struct transfer pair_transfer(uint32_t word)
{
	unsigned int size = bits_of(word, 30, 2);
	unsigned int mode = bits_of(word, 23, 2);
	bool is_vector = bits_of(word, 26, 1);

	return (struct transfer){
		.registers = { first_register(word), bits_of(word, 10, 5) },
		.count = is_vector ? 0 : 2,
		.is_load = bits_of(word, 22, 1),
		.is_whole = size == 2,
		.offset = signed_bits_of(word, 15, 7) * (4 << (is_vector ? size : size / 2)),
		.has_offset = true,
		.moves_base = mode & 1,
		.moves_base_afterward = mode == 1,
	};
}

static struct transfer single_transfer(uint32_t word)
{
	unsigned int size = bits_of(word, 30, 2);
	unsigned int operation = bits_of(word, 22, 2);
	unsigned int mode = bits_of(word, 10, 2);
	bool is_scaled = bits_of(word, 24, 1);
	bool has_offset = is_scaled || !bits_of(word, 21, 1);
	bool is_atomic = !has_offset && mode != 2; /* or a load that authenticates */
	bool is_prefetch = size == 3 && operation == 2 && !is_atomic;

	return (struct transfer){
		.registers = { first_register(word) },
		.count = !bits_of(word, 26, 1) && !is_prefetch,
		.is_load = operation || is_atomic,
		.is_whole = size == 3,
		.offset = is_scaled ? bits_of(word, 10, 12) << size : signed_bits_of(word, 12, 9),
		.has_offset = has_offset,
		.moves_base = !is_scaled && (has_offset ? mode & 1 : mode == 3),
		.moves_base_afterward = !is_scaled && mode == 1,
	};
}

static bool has_register(const struct transfer *transfer, unsigned int number)
{
	return transfer->count && (transfer->registers[0] == number ||
				   transfer->registers[transfer->count - 1] == number);
}

static void apply_transfer(struct machine *machine, unsigned int base, struct transfer transfer)
{
	struct symbolic_value moved =
		transfer.has_offset ? value_plus(machine->registers[base], transfer.offset)
				    : unknown;
	struct symbolic_value address = transfer.has_offset && transfer.moves_base_afterward
						? machine->registers[base]
						: moved;

	for (size_t i = 0; i < transfer.count; i++, address = value_plus(address, WORD_SIZE)) {
		unsigned int number = transfer.registers[i];

		if (transfer.is_load)
			set(machine, number,
			    transfer.is_whole ? machine_load(machine, address) : unknown);
		else if (transfer.is_whole)
			machine_store(machine, address, get(machine, number));
	}
	if (transfer.moves_base)
		machine->registers[base] = moved;
	/* A tail call has led to a new frame, whose slots overlay those that were sampled. */
	if (!transfer.is_load && has_register(&transfer, CPU_LR) &&
	    machine->registers[CPU_LR].loaded)
		machine->registers[CPU_SP] = unknown;
}

static void apply_memory(struct machine *machine, uint32_t word)
{
	if ((word & 0x3a000000) == 0x28000000) {
		apply_transfer(machine, base_register(word), pair_transfer(word));
	} else if ((word & 0x3a000000) == 0x38000000) {
		apply_transfer(machine, base_register(word), single_transfer(word));
	} else if ((word & 0xbe800000) == 0x0c800000) { /* ld1 and its like, which move the base */
		machine->registers[base_register(word)] = unknown;
	} else if ((word & 0x3f000000) == 0x08000000) { /* exclusive and ordered accesses */
		set(machine, bits_of(word, 16, 5), unknown);
		if (bits_of(word, 22, 1)) {
			set(machine, first_register(word), unknown);
			set(machine, bits_of(word, 10, 5), unknown);
		}
	} else if (!bits_of(word, 26, 1)) {
		set(machine, first_register(word), unknown);
	}
}

static bool writes_first_register(uint32_t word)
{
	unsigned int conversion = bits_of(word, 16, 3);

	return (word & 0xfff00000) == 0xd5300000 || /* mrs */
	       (word & 0xbfe0ec00) == 0x0e002c00 || /* smov and umov */
	       (word & 0xff20e000) == 0x0420e000 || /* cntb, incb and their like */
	       (word & 0xfffff800) == 0x04bf5000 || /* rdvl */
	       ((word & 0x5f200000) == 0x1e000000 && conversion < 2) ||	      /* to fixed point */
	       ((word & 0x5f20fc00) == 0x1e200000 && 0x73 >> conversion & 1); /* fcvt and fmov */
}

static void apply(struct machine *machine, uint32_t word)
{
	if ((word & 0x1c000000) == 0x10000000)
		apply_immediate(machine, word);
	else if ((word & 0x0e000000) == 0x0a000000)
		apply_register(machine, word);
	else if ((word & 0x0a000000) == 0x08000000)
		apply_memory(machine, word);
	else if ((word & 0xffa0f800) == 0x04205000) /* addvl and addpl, which may move sp */
		machine->registers[first_register(word)] = unknown;
	else if (word == WORD_SYSTEM_CALL)
		set(machine, CPU_SYSCALL_RESULT, unknown);
	else if (writes_first_register(word))
		set(machine, first_register(word), unknown);
}

/*
 * A PLT entry or a veneer ends with `add x16, x16, #n` and a jump, and its target returns for it.
 * Any other indirect jump may stay in its function.
 */
static bool leave_stub(struct machine *machine, struct machine_code *code, uint32_t word)
{
	uint64_t add = machine->pc - 2 * INSTRUCTION_SIZE;

	if (instruction_at(code, add) == WORD_AUTIA1716)
		add -= INSTRUCTION_SIZE;
	if ((word != WORD_BR_X16 && word != WORD_BR_X17) ||
	    (instruction_at(code, add) & 0xffc003ff) != 0x91000210)
		return false;
	/* The loader pops what the head of the PLT has pushed. */
	if (instruction_at(code, add - 3 * INSTRUCTION_SIZE) == WORD_LAZY_BINDING)
		machine->registers[CPU_SP] = value_plus(machine->registers[CPU_SP], 2 * WORD_SIZE);
	return true;
}

enum flow machine_step(struct machine *machine, struct machine_code *code, uint64_t *target)
{
	uint64_t pc = machine->pc;
	uint32_t word = instruction_at(code, pc);

	machine->pc += INSTRUCTION_SIZE;
	if (is_call(word)) {
		machine_call(machine);
		return FLOW_CALL;
	}
	if (is_return(word) || (is_indirect_jump(word) && leave_stub(machine, code, word)))
		return FLOW_RETURN;
	if (is_trap(word) || (word & 0xfe000000) == 0xd6000000)
		return FLOW_UNKNOWN;
	if (word == WORD_SYSTEM_CALL &&
	    loads_call_number(instruction_at(code, pc - INSTRUCTION_SIZE), CALL_SIGRETURN))
		return FLOW_UNKNOWN;
	if (branch_target(word, pc)) {
		*target = branch_target(word, pc);
		return is_direct_jump(word) ? FLOW_JUMP : FLOW_BRANCH;
	}
	apply(machine, word);
	return FLOW_NEXT;
}
