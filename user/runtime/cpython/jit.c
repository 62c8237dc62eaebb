#include "user/runtime/cpython/jit.h"

#include "resolve/names/jit_names.h"
#include "user/runtime/cpython/frames.h"
#include "user/unwind/cfi.h"

#define FIRST_WITH_JIT 13
#define MAX_JIT_FRAMES_SIZE 256

static bool is_trampoline(const struct frame *frame)
{
	return frame->code && !strcmp(jit_name_tier(frame->code)->runtime, CPYTHON_NAME);
}

static bool may_be_jit(const struct cpython_build *build, const struct frame *frame)
{
	return build->layout->minor >= FIRST_WITH_JIT && frame->mapping &&
	       frame->mapping->backing == BACKING_JIT && !is_trampoline(frame);
}

/* The true return address leads to a frame of the loop that holds the shim, and that has a caller.
 */
static bool returns_to_loop(const struct cpython_build *build, struct unwinder *unwinder,
			    const struct cursor *cursor, uint64_t shim)
{
	struct frame frame =
		frame_locate(cursor->process, cursor_pc(cursor) - 1, &cursor->snapshot->moment);
	struct cursor caller = *cursor;

	return cpython_is_loop(build, &frame) &&
	       code_stepper_try(unwinder_code_stepper(unwinder), &caller,
				cfi_rule_in_file(build->file, frame.file_address)) == STEP_CALLER &&
	       cursor_sp(cursor) <= shim && shim < cursor_sp(&caller);
}

/* From 3.15, the JIT's code leaves the frame pointer of its entry stub alone. */
static bool find_loop(const struct cpython_build *build, struct unwinder *unwinder,
		      struct cursor *cursor, uint64_t shim)
{
	const struct cursor start = *cursor;
	bool is_found = cursor_follow_frame_pointer(cursor) &&
			cursor_sp(cursor) - cursor_sp(&start) <= MAX_JIT_FRAMES_SIZE &&
			returns_to_loop(build, unwinder, cursor, shim);

	for (uint64_t offset = 0; !is_found && offset < MAX_JIT_FRAMES_SIZE; offset += WORD_SIZE) {
		*cursor = start;
		cursor->known_registers &= REGISTER_BIT(CPU_PC) | REGISTER_BIT(CPU_SP);
		is_found = cursor_return_from(cursor, cursor_sp(&start) + offset) &&
			   returns_to_loop(build, unwinder, cursor, shim);
	}
	return is_found;
}

bool cpython_step_out_of_jit(const struct cpython_build *build, struct unwinder *unwinder,
			     struct cursor *cursor, const struct frame *frame, enum step *step)
{
	if (!may_be_jit(build, frame))
		return false;

	const struct cursor start = *cursor;

	*step = unwinder_step(unwinder, cursor, frame);
	if (*step != STEP_FAILED)
		return true;

	/* A trace that ends in an indirect jump shows no way to a return. */
	g_auto(copies_t) copies = copies_open(start.snapshot);
	uint64_t shim = cpython_shim_above(build->layout, &copies, cursor_sp(&start));

	*cursor = start;
	if (shim && find_loop(build, unwinder, cursor, shim))
		*step = STEP_CALLER;
	return true;
}

static bool is_jit_entry(const struct cpython_build *build, const struct frame *frame)
{
	return may_be_jit(build, frame) ||
	       (frame_file(frame) == build->file &&
		frame->file_address - build->jit_entry.start < build->jit_entry.size);
}

/* The loop calls the JIT's code, perhaps through a stub. Other generated code has C in between. */
GArray *cpython_take_jit_frames(const struct cpython_build *build, GArray *frames)
{
	GArray *compiled = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (guint i = 0; i + 2 < frames->len; i++) {
		const struct frame *frame = &g_array_index(frames, struct frame, i);

		if (!may_be_jit(build, frame))
			continue;

		guint count = 1 + is_jit_entry(build, frame + 1);

		if (cpython_is_loop(build, frame + count)) {
			g_array_append_val(compiled, frame->sp);
			g_array_remove_range(frames, i, count);
		}
	}
	return compiled;
}

void cpython_drop_trampolines(GArray *frames)
{
	struct frame *all = (struct frame *)frames->data;
	guint kept = 0;

	for (guint i = 0; i < frames->len; i++) {
		if (!is_trampoline(&all[i]))
			all[kept++] = all[i];
	}
	g_array_set_size(frames, kept);
}
