/* Steps out of the bodies of compiled methods, and out of stubs. */
#include "user/runtime/hotspot/walk.h"
#include "user/runtime/hotspot/x86_64/partial_frames.h"

/* The call stub saves rbx and r12 to r15 from here down. */
#define CALL_STUB_SAVED_REGISTERS (7 * WORD_SIZE)
#define MAX_PUSHED_SIZE (8 * WORD_SIZE)
/* There, Math.sin and its like push all registers around their call of C. */
#define MAX_PUSHED_SIZE_OF_JDK_8 (96 * WORD_SIZE)
#define POP 0x58
#define POP_MASK 0xf8
#define REX_B 0x41
#define STACK_ALIGNMENT 16

const struct frame_conventions hotspot_frames = {
	.locals_slot = 7 * WORD_SIZE,
	.bytecode_slot = 8 * WORD_SIZE,
	.bytecode_slot_of_jdk_8 = 7 * WORD_SIZE,
	.method_register = CPU_BX,
	.bytecode_register = CPU_13,
	.kept_registers = REGISTER_BIT(CPU_13),
};

const bool thread_pointer_is_pthread = true;

/* The code after a call of C or of a stub shows what was pushed for it. */
static uint64_t pushed_for_call(struct walk *walk, uint64_t pc)
{
	/* add rsp, 8: sp was aligned. */
	if (code_matches(&walk->code, pc, 0, "48 83 c4 08"))
		return WORD_SIZE;

	size_t size;
	const uint8_t *code = code_reader_at(&walk->code, pc, 4, &size);
	size_t pops = 0;

	/* C1's subtype check has two arguments, which are popped. */
	for (size_t i = 0; i < size && pops < 2; i++) {
		if ((code[i] & POP_MASK) == POP)
			pops++;
		else if (code[i] != REX_B)
			break;
	}
	return pops == 2 ? 2 * WORD_SIZE : 0;
}

/* Intrinsics, spills and calls of C push a few words below the frame for a while. */
bool leave_compiled_body(struct walk *walk, uint64_t pc, bool is_at_safepoint)
{
	uint64_t sp = cursor_sp(walk->cursor);
	bool is_a_guess = walk->cursor->was_interrupted;
	uint64_t limit =
		walk->jvm->layout.only_heap.exists ? MAX_PUSHED_SIZE_OF_JDK_8 : MAX_PUSHED_SIZE;
	uint64_t top;

	if (is_at_safepoint)
		return walk_leave_by_size(walk, 0, false);

	uint64_t extra = is_a_guess ? 0 : pushed_for_call(walk, pc);

	/* A method's own sp is aligned. String.indexOf pushes it, below its copies of strings. */
	if ((sp + extra) % STACK_ALIGNMENT) {
		bool is_pushed = cursor_read(walk->cursor, sp, &top) &&
				 top - sp <= MAX_PUSHED_SIZE && top % STACK_ALIGNMENT == 0;

		extra = is_pushed ? top - sp : extra + WORD_SIZE;
		is_a_guess = true;
	}
	for (; extra <= limit; extra += STACK_ALIGNMENT, is_a_guess = true) {
		if (walk_leave_by_size(walk, extra, is_a_guess))
			return true;
	}
	return false;
}

bool leave_call_stub(struct cursor *cursor)
{
	static const enum cpu_register saved[] = { CPU_BX, CPU_12, CPU_13, CPU_14, CPU_15 };
	uint64_t fp;
	uint64_t value;

	if (!cursor_get(cursor, CPU_FP, &fp) || !exit_rule_apply(exit_by_frame_pointer(), cursor))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(saved); i++) {
		if (cursor_read(cursor, fp - CALL_STUB_SAVED_REGISTERS - i * WORD_SIZE, &value))
			cursor_set(cursor, saved[i], value);
	}
	return true;
}

/* The method entry barrier pushes a word of its own between its return address and rbp. */
static bool leave_entry_barrier(const struct walk *walk)
{
	struct exit_rule rule = exit_above(CPU_FP, 2 * WORD_SIZE, false);
	uint64_t fp;

	if (!cursor_read(walk->cursor, walk->cursor->registers[CPU_FP], &fp) ||
	    !walk_try_rule(walk, rule, true))
		return false;
	cursor_set(walk->cursor, CPU_FP, fp);
	return true;
}

bool leave_stub(struct walk *walk)
{
	struct cursor *cursor = walk->cursor;
	struct exit_rule rule;

	if (!cursor->was_interrupted && walk_leave_by_size(walk, 0, false))
		return true;
	if (cursor->was_interrupted && stub_exit_rule(&walk->code, cursor_pc(cursor), &rule) &&
	    walk_try_rule(walk, rule, false))
		return true;
	if (walk_leave_by_reading_code(walk))
		return true;
	/* With a return address on top, rbp may still be an interpreted caller's. */
	if (walk_try_rule(walk, exit_above(CPU_SP, 0, false), true) ||
	    (!cursor->was_interrupted &&
	     walk_try_rule(walk, exit_above(CPU_SP, WORD_SIZE, false), true)))
		return true;
	if (walk_has_frame_within(walk, MAX_STUB_FRAME_SIZE) &&
	    (walk_try_rule(walk, exit_by_frame_pointer(), true) || leave_entry_barrier(walk)))
		return true;
	return cursor->was_interrupted &&
	       recover_frame_pointer(&walk->code, walk->blob,
				     pc_info_at(walk->jvm, walk->blob, cursor_pc(cursor)),
				     cursor) &&
	       walk_try_rule(walk, exit_by_frame_pointer(), true);
}
