/* Go is no JIT, but its function table is its only unwind information. */
#include "user/runtime/runtimes.h"

static bool recognises(const struct mapped_file *file)
{
	return elf_is_go_program(file->elf);
}

/* These borrow the scheduler's stack for the vDSO, so their callers are there but out of reach. */
static bool reads_clock(const struct go_function *function)
{
	return !strcmp(function->name, "runtime.nanotime1") || !strcmp(function->name, "time.now");
}

static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder G_GNUC_UNUSED,
		       struct cursor *cursor, struct frame *frame, enum step *step)
{
	struct go_function function;

	if (frame->source != FRAME_NATIVE ||
	    !native_names_find_go(frame_file(frame)->names, frame->file_address, &function))
		return false;
	/* A goroutine's stack has its own root, and so has the scheduler's. */
	if (function.is_outermost ||
	    (function.switches_stacks && !cursor->was_interrupted && !reads_clock(&function)))
		*step = STEP_ROOT;
	else if (!function.switches_stacks && function.frame_size >= 0 &&
		 cursor_return_from(cursor, cursor_sp(cursor) + (uint64_t)function.frame_size))
		*step = STEP_CALLER;
	else
		*step = STEP_FAILED;
	cursor->known_registers &= ~CALLEE_SAVED_REGISTERS;
	return true;
}

const struct runtime go_runtime = {
	.name = "go",
	.recognises = recognises,
	.may_not_generate_code = true,
	.step = step_frame,
};
