#include "user/unwind/unwinder.h"

#include "tests/unit/arch/x86_64/target.h"

static bool add_frames(void *count, struct unwinder *unwinder, struct cursor *cursor G_GNUC_UNUSED,
		       struct frame *frame G_GNUC_UNUSED, enum step *step)
{
	for (size_t i = 0; i < *(size_t *)count; i++)
		unwinder_add_frame(unwinder, &(struct frame){ .address = i });
	unwinder_add_frame(unwinder, &(struct frame){ .source = FRAME_HIDDEN });
	*step = STEP_ROOT;
	return true;
}

TEST_ROUNDS(a_step_may_give_many_frames_up_to_the_limit, 2)
{
	struct mock_target *target =
		mock_target_new((struct listing_line[]){ { .hex = "c3" }, { 0 } });
	struct cursor cursor = target_cursor(target, true);
	struct unwinder *unwinder = unwinder_new();
	const GArray *frames = unwinder_frames(unwinder);
	size_t count = MAX_STACK_DEPTH - 1 + (size_t)round;

	ck_assert_int_eq(unwinder_run(unwinder, target->process, cursor.snapshot,
				      (struct stepper){ .step = add_frames, .context = &count }),
			 round ? TRUNCATED_TOO_DEEP : CAUSE_NONE);
	ck_assert_uint_eq(frames->len, MAX_STACK_DEPTH);
	ck_assert_uint_eq(g_array_index(frames, struct frame, MAX_STACK_DEPTH - 1).address,
			  round ? count - 1 : cursor_pc(&cursor));
	unwinder_free(unwinder);
	mock_target_free(target);
}
