/* Unwind rules for code that has no unwind information, from reading the code itself. */
#pragma once

#include "user/unwind/code_reader.h"
#include "user/unwind/rule.h"

/*
 * From a path that leads from pc to a return. No path may run on past `end`, if that is not 0.
 * With frames_are_chained, a path to the start of a frame-pointer frame will do as well.
 * NULL if nothing can be proved; else the caller frees it.
 */
struct rule *rule_from_epilogue(struct code_reader *code, uint64_t pc, uint64_t end,
				bool frames_are_chained);

/* From a path that leads from the function's start to pc. */
struct rule *rule_from_prologue(struct code_reader *code, uint64_t start, uint64_t end,
				uint64_t pc);

/*
 * For code with no frame that has moved sp by a varying amount, as V8 does to fill in missing
 * arguments. It presumes that the return address was moved along, so the result must be checked.
 */
struct rule *rule_from_shifted_stack(struct code_reader *code, uint64_t start, uint64_t end,
				     uint64_t pc);

enum call_check {
	CALL_UNREADABLE,
	CALL_ABSENT,
	CALL_PRESENT,
};

/* Whether a call instruction ends at this address, as one does before every return address. */
enum call_check check_for_call(struct code_reader *code, uint64_t address);
