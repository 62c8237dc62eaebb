#include "user/record/truncations.h"

static enum cause cause_in_generated_code(const GArray *frames)
{
	switch (frames->len ? g_array_index(frames, struct frame, frames->len - 1).source
			    : FRAME_HIDDEN) {
	case FRAME_UNNAMED:
	case FRAME_AMBIGUOUS:
		return TRUNCATED_IN_UNNAMED_CODE;
	case FRAME_TABLE:
		return TRUNCATED_NO_UNWIND_INFO;
	default:
		return TRUNCATED_IN_RUNTIME;
	}
}

enum cause cause_of_truncation(const struct unwinder *unwinder)
{
	switch (unwinder->truncation) {
	case TRUNCATION_DEEP_STACK:
	case TRUNCATION_DEEP_FIBER:
	case TRUNCATION_TOO_MANY_FRAMES:
		return TRUNCATED_TOO_DEEP;
	case TRUNCATION_FULL_RING:
		return TRUNCATED_RING_FULL;
	case TRUNCATION_GENERATED_CODE:
		return cause_in_generated_code(unwinder->frames);
	case TRUNCATION_UNREADABLE_FILE:
		return TRUNCATED_UNREADABLE_FILE;
	case TRUNCATION_UNKNOWN_MAPPING:
		return TRUNCATED_UNKNOWN_MAPPING;
	case TRUNCATION_32_BIT:
		return TRUNCATED_32_BIT;
	case TRUNCATION_NO_FRAME_POINTER:
		return TRUNCATED_FRAME_POINTERS;
	case TRUNCATION_THREAD_WOKE:
		return TRUNCATED_THREAD_WOKE;
	case TRUNCATION_VIRTUAL_THREAD:
		return TRUNCATED_VIRTUAL_THREAD;
	case TRUNCATION_RUNTIME_STACK:
		return TRUNCATED_OTHER_STACK;
	case TRUNCATION_KERNEL_STACK:
		return TRUNCATED_KERNEL;
	default:
		return TRUNCATED_NO_UNWIND_INFO;
	}
}
