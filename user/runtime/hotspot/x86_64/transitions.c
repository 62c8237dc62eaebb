#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/x86_64/partial_frames.h"

/* pop rax; lea r14, [rsp + rcx*8 - 8]: the return address makes way for the locals. */
#define POP_RETURN_ADDRESS "58 4c 8d 74 cc f8"
/* push rax; push rbp; mov rbp, rsp; push r13 */
#define BUILD_FRAME "50 55 48 8b ec 41 55"
/* mov byte [r15 + d32], 0: JDK 25 leaves a stretch in which it must not be sampled. */
#define END_CRITICAL_SECTION "41 c6 87 ?? ?? ?? ?? 00"
#define LEAVE 0xc9
#define MAX_EXIT_SIZE 48

/* After leave: pop the return address into one register, take sp from another, and jump. */
static const struct exit_form {
	const char *pop_and_move;
	size_t pop_size;
	const char *jump;
	enum cpu_register pc;
	enum cpu_register sp;
} exit_forms[] = {
	{ "41 5d 48 8b e3", 2, "41 ff e5", CPU_13, CPU_BX }, /* a return bytecode */
	{ "5f 49 8b e3", 1, "ff e7", CPU_DI, CPU_11 },	     /* a native method */
	{ "59 48 8b e2", 1, "51 ff", CPU_CX, CPU_DX },	     /* on-stack replacement */
};

static void add(const struct codelet *codelet, size_t start, size_t end, struct exit_rule rule,
		bool has_method)
{
	struct transition transition = { .start = codelet->address + start,
					 .end = codelet->address + end,
					 .rule = rule,
					 .has_method = has_method };

	if (start < end)
		g_array_append_val(codelet->transitions, transition);
}

/* Until the frame is whole, the method is in rbx and the caller's sp in r13. */
static void add_entry(const struct codelet *codelet, size_t start, size_t build)
{
	size_t pop = search_code(codelet->code, build, start, POP_RETURN_ADDRESS);
	struct exit_rule with_fp_pushed = exit_with_sp_in(CPU_13, WORD_SIZE);

	with_fp_pushed.restores_fp = true;
	add(codelet, start, pop + 1, exit_with_sp_in(CPU_13, 0), true);
	add(codelet, pop + 1, build + 1, exit_in_registers(CPU_AX, CPU_13), true);
	add(codelet, build + 1, build + 2, exit_with_sp_in(CPU_13, 0), true);
	add(codelet, build + 2, build + 7, with_fp_pushed, true);
}

/* Math.sin and its like never build a frame, and end in: pop; mov rsp, r13; jmp. */
static void add_frameless_entry(const struct codelet *codelet)
{
	static const enum cpu_register popped[] = { CPU_AX, CPU_CX, CPU_DX, CPU_BX,
						    CPU_SP, CPU_FP, CPU_SI, CPU_DI };
	size_t start = 0;

	for (size_t move = 1; (move = search_code(codelet->code, codelet->size, move,
						  "49 8b e5 ff")) < codelet->size;
	     move++) {
		if ((codelet->code[move - 1] & 0xf8) != 0x58)
			continue;
		add(codelet, start, move, exit_with_sp_in(CPU_13, 0), false);
		start = move + 5;
		add(codelet, move, start,
		    exit_in_registers(popped[codelet->code[move - 1] & 7], CPU_13), false);
	}
	add(codelet, start, codelet->size, exit_with_sp_in(CPU_13, 0), false);
}

static void add_exit(const struct codelet *codelet, size_t after_leave)
{
	const uint8_t *code = codelet->code;
	size_t pop = after_leave + match_code(code + after_leave, codelet->size - after_leave,
					      END_CRITICAL_SECTION);
	size_t limit = MIN(pop + MAX_EXIT_SIZE, codelet->size);

	for (size_t i = 0; i < G_N_ELEMENTS(exit_forms); i++) {
		const struct exit_form *form = &exit_forms[i];

		if (!match_code(code + pop, limit - pop, form->pop_and_move))
			continue;
		add(codelet, after_leave, pop + form->pop_size, exit_with_sp_in(form->sp, 0),
		    false);
		add(codelet, pop + form->pop_size, search_code(code, limit, pop, form->jump) + 2,
		    exit_in_registers(form->pc, form->sp), false);
	}
}

void transitions_find(const struct codelet *codelet, const char *description)
{
	if (strstr(description, "method entry point")) {
		size_t build = search_code(codelet->code, codelet->size, 0, BUILD_FRAME);

		if (build < codelet->size)
			add_entry(codelet, 0, build);
		else
			add_frameless_entry(codelet);
	}
	for (size_t offset = 0; offset < codelet->size; offset++) {
		if (codelet->code[offset] == LEAVE)
			add_exit(codelet, offset + 1);
	}
}
