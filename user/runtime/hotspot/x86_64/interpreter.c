#include "user/runtime/hotspot/interpreter.h"

#define MAX_INTERPRETER_SIZE (4 * MIB)
#define MIN_CODELET_SIZE 16
/* Generated after every entry and exit, so it shows that the JVM has got that far. */
#define LAST_BYTECODE "_shouldnotreachhere"

/* pop rax; lea r14, [rsp + rcx*8 - 8]: the return address makes way for the locals. */
#define POP_RETURN_ADDRESS "58 4c 8d 74 cc f8"
/* push rax; push rbp; mov rbp, rsp; push r13 */
#define BUILD_FRAME "50 55 48 8b ec 41 55"
/* mov byte [r15 + d32], 0: JDK 25 leaves a stretch in which it must not be sampled. */
#define END_CRITICAL_SECTION "41 c6 87 ?? ?? ?? ?? 00"
#define LEAVE 0xc9
#define MAX_EXIT_SIZE 48

struct interpreter {
	GArray *transitions; /* by address */
};

struct codelet {
	uint64_t address;
	const uint8_t *code;
	size_t size;
	GArray *transitions;
};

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

static void add(const struct codelet *codelet, size_t start, size_t end, struct way_out way_out,
		bool has_method)
{
	struct transition transition = { codelet->address + start, codelet->address + end, way_out,
					 has_method };

	if (start < end)
		g_array_append_val(codelet->transitions, transition);
}

/* Until the frame is whole, the method is in rbx and the caller's sp in r13. */
static void add_entry(const struct codelet *codelet, size_t start, size_t build)
{
	size_t pop = search_code(codelet->code, build, start, POP_RETURN_ADDRESS);
	struct way_out with_fp_pushed = way_out_with_sp_in(CPU_13, WORD_SIZE);

	with_fp_pushed.restores_fp = true;
	add(codelet, start, pop + 1, way_out_with_sp_in(CPU_13, 0), true);
	add(codelet, pop + 1, build + 1, way_out_in_registers(CPU_AX, CPU_13), true);
	add(codelet, build + 1, build + 2, way_out_with_sp_in(CPU_13, 0), true);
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
		add(codelet, start, move, way_out_with_sp_in(CPU_13, 0), false);
		start = move + 5;
		add(codelet, move, start,
		    way_out_in_registers(popped[codelet->code[move - 1] & 7], CPU_13), false);
	}
	add(codelet, start, codelet->size, way_out_with_sp_in(CPU_13, 0), false);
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
		add(codelet, after_leave, pop + form->pop_size, way_out_with_sp_in(form->sp, 0),
		    false);
		add(codelet, pop + form->pop_size, search_code(code, limit, pop, form->jump) + 2,
		    way_out_in_registers(form->pc, form->sp), false);
	}
}

static void study(const struct codelet *codelet, const char *description)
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

struct interpreter *interpreter_read(const struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t queue = (uint64_t)vm_read(jvm->process, 0, layout->interpreter);
	uint64_t buffer = (uint64_t)vm_read(jvm->process, queue, layout->queue_buffer);
	size_t size =
		MIN((size_t)vm_read(jvm->process, queue, layout->queue_end), MAX_INTERPRETER_SIZE);
	g_autofree uint8_t *bytes = g_malloc(size + 1);
	g_autoptr(GArray) transitions = g_array_new(FALSE, FALSE, sizeof(struct transition));
	bool has_bytecodes = false;
	char description[64];

	if (!size || !process_read(jvm->process, buffer, bytes, size))
		return NULL;
	for (size_t offset = 0; offset < size;) {
		struct codelet codelet = { buffer + offset, bytes + offset,
					   (size_t)vm_extract(bytes + offset, size - offset,
							      layout->codelet_size),
					   transitions };

		if (codelet.size < MIN_CODELET_SIZE || codelet.size > size - offset)
			return NULL;
		vm_read_string(jvm->process,
			       (uint64_t)vm_extract(codelet.code, codelet.size,
						    layout->codelet_description),
			       description, sizeof(description));
		study(&codelet, description);
		has_bytecodes |= !strcmp(description, LAST_BYTECODE);
		offset += codelet.size;
	}
	if (!has_bytecodes)
		return NULL;

	struct interpreter *interpreter = g_new(struct interpreter, 1);

	g_array_sort(transitions, compare_leading_u64);
	interpreter->transitions = g_steal_pointer(&transitions);
	return interpreter;
}

void interpreter_free(struct interpreter *interpreter)
{
	if (!interpreter)
		return;
	g_array_unref(interpreter->transitions);
	g_free(interpreter);
}

const struct transition *interpreter_transition_at(const struct interpreter *interpreter,
						   uint64_t pc)
{
	const struct transition *below = last_in_array_at_or_below(interpreter->transitions, pc);

	return below && pc < below->end ? below : NULL;
}
