/* Ruby. YJIT's blocks jump to each other, and all run in the one frame that its entry code made. */
#include "resolve/names/jit_names.h"
#include "user/runtime/ruby/processor.h"
#include "user/runtime/runtime.h"

extern const struct runtime ruby_runtime;

static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	if (frame_is_in_runtime(frame, &ruby_runtime)) {
		*step = unwinder_step(unwinder, cursor, frame);
		/* A fiber's stack starts with a return address of 0. */
		if (*step == STEP_CALLER && !cursor_pc(cursor))
			*step = STEP_ROOT;
		return true;
	}
	if (!frame->code || strcmp(jit_name_tier(frame->code)->name, "yjit") != 0)
		return false;
	*step = ruby_leave_yjit(unwinder, cursor);
	if (*step == STEP_CALLER)
		mark_missing_callers(unwinder, frame);
	return *step == STEP_CALLER;
}

/* Either JIT may be left out of a build, so the version does not tell. The help text does. */
static const char *naming_switch_of(const struct mapped_file *file)
{
	const GElf_Shdr *section = elf_file_section(file->elf, ".rodata");
	g_autofree char *text = elf_file_read_section(file->elf, section);

	if (!section || !text)
		return "a Ruby from 3.3 on that is built with YJIT can name what it compiles; see ruby --help";

	bool has_yjit = memmem(text, section->sh_size, "--yjit-perf", strlen("--yjit-perf"));
	bool has_zjit = memmem(text, section->sh_size, "--zjit-perf", strlen("--zjit-perf"));

	if (has_yjit && has_zjit)
		return "start Ruby with --yjit-perf, or with --zjit --zjit-perf";
	if (has_yjit || has_zjit)
		return has_yjit ? "start Ruby with --yjit-perf"
				: "start Ruby with --zjit --zjit-perf";
	return "this Ruby has no switch that names its methods; one from 3.3 on that is built with YJIT has";
}

const struct runtime ruby_runtime = {
	.name = "ruby",
	.marker = "ruby_version",
	.naming_switch_of = naming_switch_of,
	.step = step_frame,
};
