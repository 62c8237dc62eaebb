/*
 * Go is no JIT, but its function table is its only unwind information. A thread runs goroutines on
 * their own stacks, and the scheduler and C code on its system stack. BPF copies both, and the
 * functions that switch between them are crossed here.
 */
#include "user/runtime/go/processor.h"
#include "user/runtime/runtime.h"

/* The most that asmcgocall takes of the system stack, with its alignment. */
#define MAX_CGO_FRAME_SIZE 80

struct go {
	struct mapping *mapping;
	struct go_layout layout;
	/* The system stack's frame for the next callback that this sample's walk will meet. */
	uint64_t callback_sp;
	bool has_met_callback;
};

struct go_step {
	struct go *go;
	struct unwinder *unwinder;
	struct cursor *cursor;
	const struct frame *frame;
	const struct go_function *function;
	const struct go_stacks *stacks; /* all 0 if they were not read */
};

static bool recognises(const struct mapped_file *file)
{
	return elf_is_go_program(file->elf);
}

static void *load(struct mapped_file *file)
{
	struct go_layout layout = go_layout_read(file);

	return g_memdup2(&layout, sizeof(layout));
}

static void *attach(struct process *process G_GNUC_UNUSED, const struct mapping *mapping,
		    const void *loaded)
{
	struct go *go = g_new0(struct go, 1);

	go->mapping = g_rc_box_acquire((struct mapping *)mapping);
	go->layout = *(const struct go_layout *)loaded;
	return go;
}

static void detach(void *state)
{
	struct go *go = state;

	mapping_unref(go->mapping);
	g_free(go);
}

static bool configure_probe(void *state, struct process *process, struct probe_config *config)
{
	struct go *go = state;
	struct go_layout *layout = &go->layout;

	/* The slot holds 0 until the loader has relocated the library. */
	if (!layout->probe.g_in_tls && layout->tls_slot)
		process_read(process, layout->tls_slot + mapping_load_bias(go->mapping),
			     &layout->probe.g_in_tls, sizeof(layout->probe.g_in_tls));
	memcpy(config, &layout->probe, sizeof(layout->probe));
	return layout->probe.g_in_tls && layout->probe.curg_in_m;
}

static void begin_sample(void *state, const struct snapshot *snapshot G_GNUC_UNUSED)
{
	((struct go *)state)->has_met_callback = false;
}

static bool is_on_goroutine(const struct go_step *at, uint64_t address)
{
	return address - at->stacks->low < at->stacks->high - at->stacks->low;
}

static enum step return_from(const struct go_step *at, uint64_t sp)
{
	struct cursor *cursor = at->cursor;

	if (at->function->frame_size < 0 || !go_return_from(cursor, at->frame, at->function, sp))
		return STEP_FAILED;
	/* Go code saves no register for its caller. */
	cursor->known_registers &= ~CALLEE_SAVED_REGISTERS;
	return STEP_CALLER;
}

static enum step step_plainly(const struct go_step *at)
{
	return return_from(at, cursor_sp(at->cursor));
}

static enum step return_on_goroutine(const struct go_step *at, uint64_t sp)
{
	return is_on_goroutine(at, sp) ? return_from(at, sp) : STEP_FAILED;
}

static enum step step_systemstack(const struct go_step *at)
{
	uint64_t sp = cursor_sp(at->cursor);

	if (!at->stacks->system_sp)
		return STEP_FAILED;
	/* Where it needs no switch it jumps to its argument, so it is then only ever a leaf. */
	if (sp != at->stacks->system_sp)
		return step_plainly(at);
	return return_on_goroutine(at, at->stacks->saved_sp);
}

/* Moves to where the goroutine will go on. */
static enum step resume_goroutine(const struct go_step *at)
{
	struct cursor *cursor = at->cursor;

	cursor->known_registers = 0;
	cursor->was_interrupted = false;
	/* A function that has asked for more stack has no frame yet. */
	cursor_set(cursor, CPU_RETURN_COLUMN, at->stacks->saved_link);
	cursor_set(cursor, CPU_SP, at->stacks->saved_sp);
	cursor_set(cursor, CPU_PC, at->stacks->saved_pc);
	return STEP_CALLER;
}

/* mcall and morestack have no frame, and overwrite a link register once the g has its value. */
static enum step step_before_switch(const struct go_step *at)
{
	if (step_plainly(at) == STEP_CALLER)
		return STEP_CALLER;
	return cursor_sp(at->cursor) == at->stacks->saved_sp ? resume_goroutine(at) : STEP_FAILED;
}

/* The goroutine has given the thread up and may be running on another: the scheduler is a root. */
static enum step step_mcall(const struct go_step *at)
{
	if (is_on_goroutine(at, cursor_sp(at->cursor)))
		return step_before_switch(at);
	return at->stacks->system_sp || !at->cursor->was_interrupted ? STEP_ROOT : STEP_FAILED;
}

static bool has_passed_scheduler(const struct go_step *at)
{
	static const char *const names[] = { "runtime.schedule", "runtime.goschedImpl",
					     "runtime.preemptPark", NULL };
	const GArray *frames = unwinder_frames(at->unwinder);
	struct go_function callee;

	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame_file(frame) == frame_file(at->frame) &&
		    native_names_find_go(frame_file(frame)->names, frame->file_address, &callee) &&
		    g_strv_contains(names, callee.name))
			return true;
	}
	return false;
}

/* morestack grows the goroutine's stack, or preempts the goroutine and is then a root like mcall.
 */
static enum step step_morestack(const struct go_step *at)
{
	if (is_on_goroutine(at, cursor_sp(at->cursor)))
		return step_before_switch(at);
	if (has_passed_scheduler(at))
		return STEP_ROOT;
	if (!is_on_goroutine(at, at->stacks->saved_sp))
		return STEP_FAILED;
	return resume_goroutine(at);
}

/* asmcgocall saves its depth in the goroutine's stack and the g, or else its sp and 0. */
static enum step step_asmcgocall(const struct go_step *at)
{
	uint64_t sp = cursor_sp(at->cursor);
	const struct go_layout *layout = &at->go->layout;
	uint64_t saved;
	uint64_t g;

	if (is_on_goroutine(at, sp))
		return step_plainly(at);
	if (at->cursor->was_interrupted)
		return at->stacks->system_sp - sp <= MAX_CGO_FRAME_SIZE
			       ? return_on_goroutine(at, at->stacks->saved_sp)
			       : STEP_FAILED;
	if (!layout->knows_cgo_call ||
	    !cursor_read(at->cursor, sp + layout->cgo_call_slot, &saved) ||
	    !cursor_read(at->cursor, sp + layout->cgo_call_g_slot, &g))
		return STEP_FAILED;
	if (g)
		return return_on_goroutine(at, at->stacks->high - saved);
	return saved - sp <= MAX_CGO_FRAME_SIZE ? return_from(at, saved) : STEP_FAILED;
}

/* A callback has a frame on each stack. That on the system stack points to the next one. */
static enum step step_cgocallback(const struct go_step *at)
{
	struct go *go = at->go;

	if (!at->stacks->system_sp)
		return STEP_FAILED;
	if (!is_on_goroutine(at, cursor_sp(at->cursor)))
		return step_plainly(at);
	if (!go->has_met_callback)
		go->callback_sp = at->stacks->system_sp;
	go->has_met_callback = true;

	uint64_t sp = go->callback_sp;

	return cursor_read(at->cursor, sp + go->layout.callback_slot, &go->callback_sp)
		       ? return_from(at, sp)
		       : STEP_FAILED;
}

static enum step step_vdso_call(const struct go_step *at)
{
	uint64_t size = (uint64_t)at->function->frame_size;
	uint64_t sp;

	if (!size || (at->cursor->was_interrupted && is_on_goroutine(at, cursor_sp(at->cursor))))
		return step_plainly(at);
	return go_sp_of_vdso_caller(at->cursor, size, &sp) ? return_from(at, sp) : STEP_FAILED;
}

/* A function that C calls saves C's registers, which the C frames above may need. */
static enum step step_c_entry(const struct go_step *at)
{
	return go_return_to_c(at->unwinder, at->cursor, at->frame, at->function) ? STEP_CALLER
										 : STEP_FAILED;
}

/* Without the C library, the handler returns to the first byte of Go's own sigreturn. */
static enum step step_sigtramp(const struct go_step *at)
{
	enum step step = step_c_entry(at);
	uint64_t caller = cursor_pc(at->cursor) - at->frame->address + at->frame->file_address;
	struct go_function function;

	if (step == STEP_CALLER &&
	    native_names_find_go(frame_file(at->frame)->names, caller, &function) &&
	    function.start == caller)
		at->cursor->was_interrupted = true;
	return step;
}

static enum step step_sigreturn(const struct go_step *at)
{
	at->cursor->was_interrupted = true;
	return go_restore_signal_context(at->cursor) ? STEP_CALLER : STEP_FAILED;
}

/* A signal handler has forged the call, so it returns to an instruction that was interrupted. */
static enum step step_injected_call(const struct go_step *at)
{
	enum step step = step_plainly(at);

	at->cursor->was_interrupted = true;
	return step == STEP_CALLER && go_leave_injected_call(at->cursor) ? step : STEP_FAILED;
}

static const struct special_function {
	const char *name;
	enum step (*step)(const struct go_step *at);
} special_functions[] = {
	{ "runtime.systemstack", step_systemstack },
	{ "runtime.mcall", step_mcall },
	{ "runtime.morestack", step_morestack },
	{ "runtime.asmcgocall", step_asmcgocall },
	{ "runtime.cgocallback", step_cgocallback },
	{ "runtime.nanotime1", step_vdso_call },
	{ "runtime.vgetrandom1", step_vdso_call },
	{ "runtime.walltime", step_vdso_call },
	{ "time.now", step_vdso_call },
	{ "crosscall2", step_c_entry },
	{ "runtime.sigtramp", step_sigtramp },
	{ "runtime.cgoSigtramp", step_sigtramp },
	{ "runtime.sigreturn", step_sigreturn },
	{ "runtime.sigreturn__sigaction", step_sigreturn },
	{ "runtime.asyncPreempt", step_injected_call },
};

/* A wrapper for the other calling convention has the same name, but is no assembly. */
static const struct special_function *find_special(const struct go_function *function)
{
	static const struct special_function sigpanic = { "runtime.sigpanic", step_injected_call };
	bool has_link_register = !arch_frameless_rule.values[0].in_memory;

	/* Without a link register, its forged call looks like any other. */
	if (has_link_register && !strcmp(function->name, sigpanic.name))
		return &sigpanic;
	for (size_t i = 0; function->is_assembly && i < G_N_ELEMENTS(special_functions); i++) {
		if (!strcmp(function->name, special_functions[i].name))
			return &special_functions[i];
	}
	return NULL;
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	static const struct go_stacks unread;
	const struct go_stacks *probed = cursor->snapshot->probed[PROBE_GO].data;
	struct go_function function;
	struct go_step at = { .go = state,
			      .unwinder = unwinder,
			      .cursor = cursor,
			      .frame = frame,
			      .function = &function,
			      .stacks = probed ? probed : &unread };

	if (frame->source != FRAME_NATIVE ||
	    !native_names_find_go(frame_file(frame)->names, frame->file_address, &function))
		return false;
	/* Each library that is written in Go has a runtime of its own, and only one is read. */
	if (frame_file(frame) != at.go->mapping->file)
		at.stacks = &unread;

	const struct special_function *special = find_special(&function);

	if (special)
		*step = special->step(&at);
	else if (function.is_outermost)
		*step = STEP_ROOT;
	else
		*step = function.switches_stacks ? STEP_FAILED : step_plainly(&at);
	if (*step == STEP_FAILED && (special || function.switches_stacks))
		unwinder_set_truncation(unwinder, TRUNCATED_OTHER_STACK);
	return true;
}

const struct runtime go_runtime = {
	.name = "go",
	.recognises = recognises,
	.may_not_generate_code = true,
	.load = load,
	.attach = attach,
	.detach = detach,
	.begin_sample = begin_sample,
	.step = step_frame,
	.configure_probe = configure_probe,
	.probe = PROBE_GO,
};
