#include "user/arch/machine.h"

#define MAX_OFFSET (1 << 24)

static const struct symbolic_value unknown = { 0 };

static struct symbolic_value original(unsigned int number)
{
	return (struct symbolic_value){ .known = true, .base = (uint8_t)number };
}

bool value_is_same(struct symbolic_value first, struct symbolic_value second)
{
	return first.known && second.known && first.loaded == second.loaded &&
	       first.base == second.base && first.offset == second.offset;
}

bool value_is_original(struct symbolic_value value, unsigned int number)
{
	return value_is_same(value, original(number));
}

bool value_is_on_stack(struct symbolic_value value)
{
	return value.known && !value.loaded && value.base == CPU_SP;
}

struct symbolic_value value_plus(struct symbolic_value value, int64_t offset)
{
	if (!value.known || value.loaded || offset > MAX_OFFSET || offset < -MAX_OFFSET ||
	    ABS(value.offset + offset) > MAX_OFFSET)
		return unknown;
	value.offset += (int32_t)offset;
	return value;
}

struct machine machine_start(uint64_t pc)
{
	struct machine machine = { .pc = pc };

	for (unsigned int number = 0; number < CPU_PC; number++)
		machine.registers[number] = original(number);
	return machine;
}

struct symbolic_value machine_load(const struct machine *machine, struct symbolic_value address)
{
	for (unsigned int number = 0; number < CPU_PC; number++) {
		if (value_is_same(machine->homes[number], address))
			return original(number);
	}
	/* Only the stack was copied, and what lies below the first sp was written on the way. */
	if (!address.known || address.loaded ||
	    (address.base != CPU_SP && address.base != CPU_FP) ||
	    (address.base == CPU_SP && address.offset < 0))
		return unknown;
	address.loaded = true;
	return address;
}

void machine_store(struct machine *machine, struct symbolic_value address,
		   struct symbolic_value value)
{
	if (!address.known || address.loaded || (address.base != CPU_SP && address.base != CPU_FP))
		return;
	for (unsigned int number = 0; number < CPU_PC; number++) {
		if (value_is_same(machine->homes[number], address))
			machine->homes[number] = unknown;
		if (!machine->homes[number].known && value_is_original(value, number))
			machine->homes[number] = address;
	}
}

void machine_call(struct machine *machine)
{
	for (unsigned int number = 0; number < CPU_PC; number++) {
		if (number != CPU_SP && !(CALLEE_SAVED_REGISTERS & REGISTER_BIT(number)))
			machine->registers[number] = unknown;
	}
}

struct rule_value rule_value_of(struct symbolic_value value, unsigned int target)
{
	return (struct rule_value){ .target = (uint8_t)target,
				    .base = value.base,
				    .in_memory = value.loaded,
				    .offset = value.offset };
}
