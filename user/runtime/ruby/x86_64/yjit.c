#include "user/runtime/ruby/processor.h"

/* The entry code saves r13, r12 and rbx; with frame pointers on, rbp before and padding after. */
#define SAVED_SIZE (3 * WORD_SIZE)
#define SAVED_SIZE_BELOW_FRAME_POINTER (4 * WORD_SIZE)

enum step ruby_leave_yjit(struct unwinder *unwinder, struct cursor *cursor)
{
	struct cursor caller = *cursor;
	uint64_t pointer;
	bool has_frame_pointer = cursor_get(cursor, CPU_FP, &pointer) &&
				 pointer - cursor_sp(cursor) == SAVED_SIZE_BELOW_FRAME_POINTER;

	if (has_frame_pointer ? !cursor_follow_frame_pointer(&caller)
			      : !cursor_return_from(&caller, cursor_sp(cursor) + SAVED_SIZE))
		return STEP_FAILED;
	if (!code_stepper_is_return_address(unwinder_code_stepper(unwinder), cursor,
					    cursor_pc(&caller)))
		return STEP_FAILED;
	caller.known_registers &=
		~(REGISTER_BIT(CPU_BX) | REGISTER_BIT(CPU_12) | REGISTER_BIT(CPU_13));
	*cursor = caller;
	return STEP_CALLER;
}
