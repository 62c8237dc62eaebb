/* Steps out of the bodies of compiled methods, and out of stubs. */
#include "user/arch/aarch64/emulator.h"
#include "user/arch/aarch64/frame_records.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/walk.h"

/* The call stub saves x19 to x28 from here down. */
#define CALL_STUB_SAVED_REGISTERS (9 * WORD_SIZE)
/* A collector's barrier may push all the registers that a call can change. */
#define MAX_PUSHED_SIZE KIB
#define MAX_LOOKAHEAD 32
#define STACK_ALIGNMENT 16

const struct frame_conventions hotspot_frames = {
	.locals_slot = 8 * WORD_SIZE,
	.bytecode_slot = 9 * WORD_SIZE,
	.bytecode_slot_of_jdk_8 = 7 * WORD_SIZE,
	.method_register = CPU_X12,
	.bytecode_register = CPU_X22,
	.kept_registers = REGISTER_BIT(CPU_X19) | REGISTER_BIT(CPU_X23),
};

const bool thread_pointer_is_pthread = false;

/* What has been pushed below the frame is soon popped, so the code ahead shows how much it is. */
static uint64_t pushed_size(struct code_reader *code, uint64_t pc)
{
	int64_t highest = 0;
	int64_t sp = 0;

	for (int i = 0; i < MAX_LOOKAHEAD && !starts_epilogue(code, pc); i++) {
		uint32_t word = instruction_at(&code->code, pc);

		if (ends_path(word) || !follow_sp(word, &sp))
			break;
		highest = MAX(highest, sp);
		pc += INSTRUCTION_SIZE;
	}
	return (uint64_t)highest;
}

bool leave_compiled_body(struct walk *walk, uint64_t pc, bool is_at_safepoint)
{
	uint64_t pushed = is_at_safepoint ? 0 : pushed_size(&walk->code, pc);

	if (walk_leave_by_size(walk, pushed, walk->cursor->was_interrupted))
		return true;
	while (!is_at_safepoint && (pushed += STACK_ALIGNMENT) <= MAX_PUSHED_SIZE) {
		if (walk_leave_by_size(walk, pushed, true))
			return true;
	}
	return false;
}

bool leave_call_stub(struct cursor *cursor)
{
	uint64_t fp;
	uint64_t value;

	if (!cursor_get(cursor, CPU_FP, &fp) || !exit_rule_apply(exit_by_frame_pointer(), cursor))
		return false;
	for (enum cpu_register number = CPU_X19; number <= CPU_X28; number++) {
		if (cursor_read(cursor,
				fp - CALL_STUB_SAVED_REGISTERS - (number - CPU_X19) * WORD_SIZE,
				&value))
			cursor_set(cursor, number, value);
	}
	return true;
}

/* Until a stub with a frame makes a call, x30 has the return address too. */
static bool has_saved_link_register(const struct walk *walk)
{
	const struct cursor *cursor = walk->cursor;
	uint64_t saved;

	return walk_has_frame_within(walk, MAX_STUB_FRAME_SIZE) &&
	       cursor_read(cursor, cursor->registers[CPU_FP] + WORD_SIZE, &saved) &&
	       arch_code_address(saved) == arch_code_address(cursor->registers[CPU_LR]);
}

/* C1's stub for exceptions pushes x30 and the exception, and then the pair of a call of C. */
static bool leave_unwinding_stub(const struct walk *walk)
{
	struct exit_rule rule = exit_above(CPU_SP, RECORD_SIZE, false);

	rule.sp_offset = (int32_t)(2 * RECORD_SIZE);
	return strstr(walk->blob->name, "unwind_exception") && walk_try_rule(walk, rule, true);
}

/* A stub that has a frame has its record at the top, but only some tell their size. */
bool leave_stub(struct walk *walk)
{
	bool was_interrupted = walk->cursor->was_interrupted;

	if (!was_interrupted && walk_leave_by_size(walk, 0, false))
		return true;
	if (was_interrupted && has_saved_link_register(walk) &&
	    walk_try_rule(walk, exit_by_frame_pointer(), true))
		return true;
	if (walk_leave_by_reading_code(walk) ||
	    (was_interrupted && walk_try_rule(walk, frameless_exit_rule(), true)))
		return true;
	if (!was_interrupted && leave_unwinding_stub(walk))
		return true;
	return (walk_has_frame_within(walk, MAX_STUB_FRAME_SIZE) &&
		walk_try_rule(walk, exit_by_frame_pointer(), true)) ||
	       walk_leave_by_size(walk, 0, true);
}
