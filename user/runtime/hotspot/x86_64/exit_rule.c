#include "user/runtime/hotspot/x86_64/exit_rule.h"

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
	/* Stubs keep r13, which the interpreter's frameless entries need. */
	cursor->known_registers &= REGISTER_BIT(CPU_FP) | REGISTER_BIT(CPU_13);
	cursor->was_interrupted = false;
	cursor_set(cursor, CPU_PC, pc);
	cursor_set(cursor, CPU_SP, sp + (uint64_t)rule.sp_offset);
	if (rule.restores_fp)
		cursor_set(cursor, CPU_FP, fp);
	return true;
}

static inline unsigned int hex_digit(char digit)
{
	return (unsigned int)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

size_t match_code(const uint8_t *code, size_t size, const char *pattern)
{
	size_t length = 0;

	for (; *pattern; pattern += pattern[2] ? 3 : 2, length++) {
		if (length == size ||
		    (*pattern != '?' &&
		     code[length] != (hex_digit(pattern[0]) << 4 | hex_digit(pattern[1]))))
			return 0;
	}
	return length;
}

size_t search_code(const uint8_t *code, size_t size, size_t from, const char *pattern)
{
	while (from < size && !match_code(code + from, size - from, pattern))
		from++;
	return MIN(from, size);
}
