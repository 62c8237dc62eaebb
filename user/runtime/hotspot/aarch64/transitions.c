/* The register with the caller's sp differs between JDKs, so the code has to tell which it is. */
#include "user/arch/aarch64/frame_records.h"
#include "user/runtime/hotspot/processor.h"

#define MAX_EXIT_SIZE 128

typedef bool instruction_test(uint32_t word);

static uint32_t word_at(const struct codelet *codelet, size_t offset)
{
	uint32_t word = 0;

	if (offset < codelet->size && codelet->size - offset >= sizeof(word))
		memcpy(&word, codelet->code + offset, sizeof(word));
	return word;
}

/* Returns the offset of the first such instruction from `from` to `end`, or `end`. */
static size_t search(const struct codelet *codelet, size_t from, size_t end, instruction_test *test)
{
	while (from < end && !test(word_at(codelet, from)))
		from += INSTRUCTION_SIZE;
	return MIN(from, end);
}

static void add(const struct codelet *codelet, size_t start, size_t end,
		struct transition transition)
{
	transition.start = codelet->address + start;
	transition.end = codelet->address + end;
	if (start < end)
		g_array_append_val(codelet->transitions, transition);
}

/* stp xzr, xN, [sp, #n] */
static bool stores_callers_sp(uint32_t word)
{
	return (word & 0xffc003ff) == 0xa90003ff;
}

/* mov xN, x30 */
static bool moves_link_register(uint32_t word)
{
	return (word & 0xffffffe0) == 0xaa1e03e0;
}

static bool restores_callers_sp(uint32_t word)
{
	return copies_to_sp(word) && bits_of(word, 5, 5) != CPU_FP;
}

static bool pops_record(uint32_t word)
{
	return word == WORD_POP_RECORD;
}

static bool pushes_record(uint32_t word)
{
	return word == WORD_PUSH_RECORD;
}

/* Returns where the frame is whole. Until then, the method is in x12 and the return address in x30.
 */
static size_t add_entry(const struct codelet *codelet, size_t store)
{
	size_t linked =
		search(codelet, store, codelet->size, sets_frame_pointer) + INSTRUCTION_SIZE;
	size_t last = search(codelet, linked, codelet->size, stores_callers_sp);
	enum cpu_register sp = bits_of(word_at(codelet, last), 10, 5);
	struct exit_rule by_record = exit_by_frame_pointer();

	if (last == codelet->size)
		return last;
	by_record.sp_base = (uint8_t)sp;
	by_record.sp_offset = 0;
	add(codelet, 0, linked,
	    (struct transition){ .rule = exit_in_registers(CPU_LR, sp), .has_method = true });
	add(codelet, linked, last + INSTRUCTION_SIZE,
	    (struct transition){ .rule = by_record, .has_method = true });
	return last + INSTRUCTION_SIZE;
}

/* Math.sin and its like build no frame. One that calls keeps its return address in x19 or x23. */
static void add_frameless_entry(const struct codelet *codelet)
{
	size_t restore = search(codelet, 0, codelet->size, restores_callers_sp);
	enum cpu_register callers_sp =
		restore < codelet->size ? bits_of(word_at(codelet, restore), 5, 5) : CPU_SP;
	struct exit_rule outside = exit_in_registers(CPU_LR, callers_sp);
	struct exit_rule rule = outside;
	size_t start = 0;

	for (size_t next = INSTRUCTION_SIZE; next <= codelet->size; next += INSTRUCTION_SIZE) {
		uint32_t word = word_at(codelet, next - INSTRUCTION_SIZE);
		struct exit_rule before = rule;

		if (moves_link_register(word))
			rule.pc_base = (uint8_t)bits_of(word, 0, 5);
		else if (restores_callers_sp(word))
			rule.sp_base = CPU_SP;
		else if (sets_frame_pointer(word))
			rule = exit_by_frame_pointer();
		else if (pops_record(word) || is_return(word) || is_indirect_jump(word))
			rule = outside;
		else
			continue;
		add(codelet, start, next, (struct transition){ .rule = before });
		start = next;
	}
	add(codelet, start, codelet->size, (struct transition){ .rule = rule });
}

/* An exception's way out pushes the return address around a call, and then jumps to the handler. */
static void add_rest_of_exit(const struct codelet *codelet, size_t offset, size_t end)
{
	int64_t pushed_at = 0;
	int64_t sp = 0;

	for (; offset < end; offset += INSTRUCTION_SIZE) {
		uint32_t word = word_at(codelet, offset);
		struct exit_rule rule = exit_in_registers(CPU_LR, CPU_SP);

		if (pushed_at && sp <= pushed_at)
			rule = exit_above(CPU_SP, (uint64_t)(pushed_at - sp) + WORD_SIZE, false);
		rule.sp_offset = (int32_t)-sp;
		add(codelet, offset, offset + INSTRUCTION_SIZE,
		    (struct transition){ .rule = rule });
		if (ends_path(word) || !follow_sp(word, &sp))
			return;
		if ((word & 0xffffffe0) == 0xa9bf7be0) /* stp xN, x30, [sp, #-16]! */
			pushed_at = sp;
	}
}

/* The caller's sp is in x20, which some JDKs get from x9 only after they have popped the record. */
static void add_exit(const struct codelet *codelet, size_t pop)
{
	size_t end = MIN(pop + MAX_EXIT_SIZE, codelet->size);
	size_t restore = search(codelet, pop, end, restores_callers_sp);
	uint32_t before = word_at(codelet, restore - INSTRUCTION_SIZE);
	enum cpu_register sp = (before & 0xffe0ffff) == (0xaa0003e0 | CPU_X20)
				       ? bits_of(before, 16, 5)
				       : bits_of(word_at(codelet, restore), 5, 5);
	struct exit_rule by_record = exit_with_sp_in(sp, WORD_SIZE);

	if (restore == end)
		return;
	by_record.restores_fp = true;
	add(codelet, pop, pop + INSTRUCTION_SIZE, (struct transition){ .rule = by_record });
	add(codelet, pop + INSTRUCTION_SIZE, restore + INSTRUCTION_SIZE,
	    (struct transition){ .rule = exit_in_registers(CPU_LR, sp) });
	add_rest_of_exit(codelet, restore + INSTRUCTION_SIZE, end);
}

/* A collector's barrier may push a record of its own, which is popped like the method's. */
static void add_exits_and_barriers(const struct codelet *codelet, size_t from)
{
	for (size_t pop; (pop = search(codelet, from, codelet->size, pops_record)) < codelet->size;
	     from = pop + INSTRUCTION_SIZE) {
		size_t push = search(codelet, from, pop, pushes_record);

		if (push == pop)
			add_exit(codelet, pop);
		else
			add(codelet, push + 2 * INSTRUCTION_SIZE, pop + INSTRUCTION_SIZE,
			    (struct transition){ .has_inner_frame = true });
	}
}

void transitions_find(const struct codelet *codelet, const char *description)
{
	size_t store = search(codelet, 0, codelet->size, stores_record);

	if (!strstr(description, "method entry point"))
		add_exits_and_barriers(codelet, 0);
	else if (store < codelet->size)
		add_exits_and_barriers(codelet, add_entry(codelet, store));
	else
		add_frameless_entry(codelet);
}
