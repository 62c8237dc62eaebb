/* For a JIT whose functions share one native frame, so that only the running one can be seen. */
#pragma once

#include "user/unwind/unwinder.h"

/* Call it after the step. It adds the frame itself, and leaves a gap to be added as its caller. */
static inline void mark_missing_callers(struct unwinder *unwinder, struct frame *frame)
{
	g_array_append_vals(unwinder->frames, frame, 1);
	frame->source = FRAME_GAP;
	frame->code = NULL;
	frame->may_change = false;
}
