#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/walk.h"

bool jvm_step(void *state, struct unwinder *unwinder, struct cursor *cursor, struct frame *frame,
	      enum step *step)
{
	struct walk walk = { .jvm = state, .unwinder = unwinder, .cursor = cursor, .frame = frame };
	struct frame blank = { 0 };

	if (frame->mapping->backing != BACKING_JIT)
		return false;
	if (walk.jvm->keeps_frame_pointer) {
		*step = code_stepper_step(unwinder->code_stepper, cursor, frame, true);
		return true;
	}
	if (!jvm_prepare(walk.jvm) || !is_in_code_cache(walk.jvm, frame->address))
		return false;
	jvm_enter_sample(walk.jvm, cursor->snapshot);
	walk.blob = blob_find(walk.jvm, cursor_pc(cursor));
	code_reader_init(&walk.code, cursor, &blank);
	*step = STEP_FAILED;
	if (walk.blob && !walk_was_there_at_sample(&walk))
		walk_give_name(&walk, NULL);
	else if (walk.blob && walk_step_blob(&walk))
		*step = STEP_CALLER;
	return true;
}
