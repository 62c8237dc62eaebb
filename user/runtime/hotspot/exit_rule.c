#include "user/runtime/hotspot/exit_rule.h"

bool exit_rule_apply(struct exit_rule rule, struct cursor *cursor)
{
	uint64_t slot;
	uint64_t sp;
	uint64_t fp = 0;

	if (!cursor_get(cursor, rule.pc_base, &slot) || !cursor_get(cursor, rule.sp_base, &sp))
		return false;
	slot += (uint64_t)rule.pc_offset;

	uint64_t pc = slot;

	if ((rule.pc_is_in_memory &&
	     (slot < cursor_sp(cursor) || !cursor_read(cursor, slot, &pc))) ||
	    (rule.restores_fp && !cursor_read(cursor, slot - WORD_SIZE, &fp)))
		return false;
	pc = arch_code_address(pc);
	sp += (uint64_t)rule.sp_offset;
	if (pc == cursor_pc(cursor) && sp == cursor_sp(cursor))
		return false;
	cursor->known_registers &= REGISTER_BIT(CPU_FP) | hotspot_frames.kept_registers;
	cursor->was_interrupted = false;
	cursor_set(cursor, CPU_PC, pc);
	cursor_set(cursor, CPU_SP, sp);
	if (rule.restores_fp)
		cursor_set(cursor, CPU_FP, fp);
	return true;
}
