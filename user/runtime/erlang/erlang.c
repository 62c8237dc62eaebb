/*
 * Erlang with +JPperf, which also turns frame pointers on. Each Erlang process has a stack of its
 * own on its heap, and leaves it for the scheduler's to call into C.
 */
#include "user/runtime/runtimes.h"

static bool is_named(const struct frame *frame, const char *name)
{
	return frame->code && g_str_has_suffix(frame->code->name, name);
}

static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	uint64_t pointer;

	if (frame->mapping->backing != BACKING_JIT || !frame->code)
		return false;
	/* A new process is given this to return to; it has called nothing. */
	if (!cursor->was_interrupted && strstr(frame->code->name, "erts_beamasm:normal_exit/0"))
		frame->source = FRAME_HIDDEN;
	if (!cursor_get(cursor, CPU_FP, &pointer)) {
		*step = STEP_FAILED;
	} else if (is_named(frame, "global::process_main") ||
		   (!pointer && !cursor->was_interrupted)) {
		*step = STEP_ROOT;
	} else {
		/* sp may be on the scheduler's stack, but rbp never is. */
		if (!cursor->was_interrupted || pointer - cursor_sp(cursor) > MIB)
			cursor_set(cursor, CPU_SP, pointer);
		*step = code_stepper_step(unwinder->code_stepper, cursor, frame, true);
	}
	return true;
}

static void plan_probe(void *state G_GNUC_UNUSED, struct process *process,
		       struct runtime_probe *probe)
{
	if (jit_tables_count(process))
		probe->kind = PROBE_SECOND_STACK;
}

const struct runtime erlang_runtime = {
	.name = "erlang",
	.marker = "beamasm_codegen",
	.naming_switch = "start Erlang with +JPperf true",
	/* An Erlang with no JIT refuses the flag. */
	.environment = { { "ERL_AFLAGS", "+JPperf true", "erl,escript,rebar3,elixir,iex,mix" } },
	.step = step_frame,
	.plan_probe = plan_probe,
};
