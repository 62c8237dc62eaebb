/* Julia is named from its jitdump. */
#include "user/runtime/runtime.h"
#include "user/unwind/cfi.h"

extern const struct runtime julia_runtime;

/* A task's stack starts in a function whose unwind information gives no usable rule. */
static bool step_in_julia(void *state G_GNUC_UNUSED, struct unwinder *unwinder G_GNUC_UNUSED,
			  struct cursor *cursor G_GNUC_UNUSED, struct frame *frame, enum step *step)
{
	struct mapped_file *file = frame_file(frame);
	struct native_symbol symbol;

	if (!frame_is_in_runtime(frame, &julia_runtime) ||
	    cfi_rule_in_file(file, frame->file_address))
		return false;
	native_names_find(file->names, frame->file_address, &symbol);

	g_autofree char *name = symbol.name;

	if (g_strcmp0(name, "start_task") != 0)
		return false;
	*step = STEP_ROOT;
	return true;
}

const struct runtime julia_runtime = {
	.name = "julia",
	.marker = "ijl_gc_collect",
	.naming_switch = "start Julia with ENABLE_JITPROFILING=1",
	.environment = { .variables = { { "ENABLE_JITPROFILING", "1" }, { "JITDUMPDIR", NULL } } },
	.step = step_in_julia,
};
