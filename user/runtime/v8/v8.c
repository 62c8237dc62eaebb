#include "user/runtime/runtimes.h"

#include "user/unwind/cfi.h"

/* The builtins are generated code too, embedded in the engine's file with no unwind information. */
static bool is_generated(const struct frame *frame)
{
	struct mapped_file *file = frame_file(frame);

	if (!file)
		return frame->mapping->backing == BACKING_JIT;
	return file->runtime == &v8_runtime && !cfi_rule_in_file(file, frame->file_address);
}

static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	if (!is_generated(frame))
		return false;
	*step = code_stepper_step(unwinder->code_stepper, cursor, frame, true);
	return true;
}

const struct runtime v8_runtime = {
	.name = "v8",
	.marker = "v8dbg_",
	.step = step_frame,
	.naming_switch = "start Node with --perf-basic-prof --interpreted-frames-native-stack",
};
