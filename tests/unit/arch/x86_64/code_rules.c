#include "tests/unit/arch/x86_64/target.h"
#include "user/unwind/code_reader.h"

#define CALL "e8 00 10 00 00"

static const struct listing_line framed[] = {
	{ "f3 0f 1e fa", NO_EFFECT, 0 },  /* endbr64 */
	{ "55", PUSHES, CPU_FP },	  /* push rbp */
	{ "48 89 e5", SETS_FP, 0 },	  /* mov rbp, rsp */
	{ "53", PUSHES, CPU_BX },	  /* push rbx */
	{ "48 83 ec 18", MOVES_SP, -24 }, /* sub rsp, 24 */
	{ "89 fb", CLOBBERS, CPU_BX },	  /* mov ebx, edi */
	{ CALL, CALLS, 0 },
	{ "48 8d 65 f8", MOVES_SP, 24 }, /* lea rsp, [rbp - 8] */
	{ "5b", POPS, CPU_BX },		 /* pop rbx */
	{ "5d", POPS, CPU_FP },		 /* pop rbp */
	{ "c3", NO_EFFECT, 0 },		 /* ret */
	{ 0 },
};

static const struct listing_line frameless[] = {
	{ "41 54", PUSHES, CPU_12 },		    /* push r12 */
	{ "55", PUSHES, CPU_FP },		    /* push rbp */
	{ "48 81 ec 08 01 00 00", MOVES_SP, -264 }, /* sub rsp, 264 */
	{ "48 89 fd", CLOBBERS, CPU_FP },	    /* mov rbp, rdi */
	{ "45 31 e4", CLOBBERS, CPU_12 },	    /* xor r12d, r12d */
	{ "ff d5", CALLS, 0 },			    /* call rbp */
	{ "85 c0", NO_EFFECT, 0 },		    /* test eax, eax */
	{ "75 fa", NO_EFFECT, 0 },		    /* jne back to the call */
	{ "48 81 c4 08 01 00 00", MOVES_SP, 264 },  /* add rsp, 264 */
	{ "5d", POPS, CPU_FP },			    /* pop rbp */
	{ "41 5c", POPS, CPU_12 },		    /* pop r12 */
	{ "c3", NO_EFFECT, 0 },			    /* ret */
	{ 0 },
};

static const struct listing_line realigned[] = {
	{ "55", PUSHES, CPU_FP },	  /* push rbp */
	{ "48 8b ec", SETS_FP, 0 },	  /* mov rbp, rsp */
	{ "48 83 e4 c0", ALIGNS_SP, 64 }, /* and rsp, -64 */
	{ "48 29 f8", NO_EFFECT, 0 },	  /* sub rax, rdi */
	{ "48 29 c4", MOVES_SP, -80 },	  /* sub rsp, rax */
	{ CALL, CALLS, 0 },
	{ "c9", LEAVES, 0 },	/* leave */
	{ "c3", NO_EFFECT, 0 }, /* ret */
	{ 0 },
};

static const struct listing_line late_prologue[] = {
	{ "85 ff", NO_EFFECT, 0 },     /* test edi, edi */
	{ "75 01", NO_EFFECT, 0 },     /* jne over the ret */
	{ "c3", NOT_RUN, 0 },	       /* ret */
	{ "53", PUSHES, CPU_BX },      /* push rbx */
	{ "89 fb", CLOBBERS, CPU_BX }, /* mov ebx, edi */
	{ "eb 02", NO_EFFECT, 0 },     /* jmp over the data */
	{ "50 c3", NOT_RUN, 0 },
	{ CALL, CALLS, 0 },
	{ "5b", POPS, CPU_BX }, /* pop rbx */
	{ "c3", NO_EFFECT, 0 }, /* ret */
	{ 0 },
};

static const struct listing_line cold_call[] = {
	{ "50", PUSHES, CPU_AX },  /* push rax */
	{ "85 ff", NO_EFFECT, 0 }, /* test edi, edi */
	{ "75 06", NO_EFFECT, 0 }, /* jne to the pop */
	{ CALL, NOT_RUN, 0 },	   /* which never returns */
	{ "c3", NOT_RUN, 0 },	   /* so this ret is of other code */
	{ "59", POPS, CPU_CX },	   /* pop rcx */
	{ "c3", NO_EFFECT, 0 },	   /* ret */
	{ 0 },
};

/* No return can be found in these. */
static const struct listing_line never_returns[] = {
	{ "48 83 ec 18", MOVES_SP, -24 }, /* sub rsp, 24 */
	{ "90", NO_EFFECT, 0 },		  /* nop */
	{ CALL, CALLS, 0 },
	{ 0 },
};

static const struct listing_line tail_call[] = {
	{ "55", PUSHES, CPU_FP },   /* push rbp */
	{ "48 89 e5", SETS_FP, 0 }, /* mov rbp, rsp */
	{ CALL, CALLS, 0 },
	{ "5d", POPS, CPU_FP },	   /* pop rbp */
	{ "ff e0", NO_EFFECT, 0 }, /* jmp rax */
	{ 0 },
};

static const struct {
	const struct listing_line *lines;
	bool returns;
	bool keeps_frame_pointer;
} functions[] = {
	{ framed, true, true },		{ frameless, true, false }, { realigned, true, true },
	{ late_prologue, true, false }, { cold_call, true, false }, { never_returns, false, false },
	{ tail_call, false, true },
};

static bool leads_to_caller(struct rule *rule, struct cursor cursor)
{
	bool is_right = rule_apply(rule, &cursor) == STEP_CALLER && target_is_at_caller(&cursor);

	rule_free(rule);
	return is_right;
}

static bool steps_to_caller(struct cursor cursor, const struct frame *frame, bool is_vouched_for)
{
	struct code_stepper *stepper = code_stepper_new();
	enum step step = code_stepper_step(stepper, &cursor, frame, is_vouched_for);

	code_stepper_free(stepper);
	return step == STEP_CALLER && target_is_at_caller(&cursor);
}

static void check_here(struct mock_target *target, int function, bool is_caller)
{
	struct cursor cursor = target_cursor(target, is_caller);
	struct frame frame = target_frame(target, &cursor);
	uint64_t end = TARGET_FUNCTION + target->code.size;
	uint64_t pc = cursor_pc(&cursor);
	uint64_t offset = pc - TARGET_FUNCTION;
	struct code_reader reader;

	code_reader_init(&reader, &cursor, &frame);
	require(leads_to_caller(arch_rule_from_prologue(&reader.code, TARGET_FUNCTION, end, pc),
				cursor),
		"by the prologue, at +%lu", offset);

	struct rule *rule = arch_rule_from_epilogue(&reader.code, pc, end, false);

	require(functions[function].returns ? leads_to_caller(rule, cursor) : !rule,
		"by the epilogue, at +%lu", offset);
	require(steps_to_caller(cursor, &frame, false), "by the stepper, at +%lu", offset);
	require(!functions[function].keeps_frame_pointer || steps_to_caller(cursor, &frame, true),
		"with a trusted frame pointer, at +%lu", offset);
}

TEST_ROUNDS(the_caller_is_found_from_every_instruction, G_N_ELEMENTS(functions))
{
	struct mock_target *target = mock_target_new(functions[round].lines);

	/* The next function, which no path may run into. */
	target_write(target, TARGET_FUNCTION + target->code.size, "c3");
	for (const struct listing_line *line = functions[round].lines; line->hex; line++) {
		if (line->effect != NOT_RUN)
			check_here(target, round, false);
		target_run(target, line);
		if (line->effect == CALLS)
			check_here(target, round, true);
	}
	mock_target_free(target);
}

TEST(a_return_address_follows_a_call_of_any_form)
{
	static const struct {
		const char *hex;
		enum call_check result;
	} forms[] = {
		{ CALL, CALL_PRESENT },
		{ "ff d0", CALL_PRESENT },		     /* call rax */
		{ "41 ff d3", CALL_PRESENT },		     /* call r11 */
		{ "ff 50 08", CALL_PRESENT },		     /* call [rax + 8] */
		{ "ff 15 00 10 00 00", CALL_PRESENT },	     /* call [rip + 4096] */
		{ "41 ff 94 c4 00 10 00 00", CALL_PRESENT }, /* call [r12 + rax * 8 + 4096] */
		{ "e9 00 10 00 00", CALL_ABSENT },	     /* jmp */
		{ "ff e0", CALL_ABSENT },		     /* jmp rax */
		{ "ff d0 90", CALL_ABSENT },		     /* call rax; nop */
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		struct mock_target *target =
			mock_target_new((struct listing_line[]){ { .hex = forms[i].hex }, { 0 } });
		struct cursor cursor = target_cursor(target, false);
		struct frame frame = target_frame(target, &cursor);
		struct code_reader reader;

		code_reader_init(&reader, &cursor, &frame);
		require(arch_call_before(&reader.code, TARGET_FUNCTION + target->code.size) ==
				forms[i].result,
			"wrong about %s", forms[i].hex);
		ck_assert_int_eq(arch_call_before(&reader.code, 4 * GIB), CALL_UNREADABLE);
		mock_target_free(target);
	}
}
