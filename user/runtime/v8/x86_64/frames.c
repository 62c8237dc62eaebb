#include "user/process/memory.h"
#include "user/runtime/v8/processor.h"

/* No more code than this runs between the end of a frame and the return. */
#define MAX_EPILOGUE_SIZE 48

const struct code_conventions v8_conventions = {
	.alignment = 64,
	.prologue_size = 32,
	.sparkplug_frame_offset = 15,
	.regexp_frame_pointer = 2 * WORD_SIZE,
	.regexp_argument = 2 * WORD_SIZE,
	.max_maglev_size = 256 * KIB,
};

enum step v8_leave_frame(struct code_stepper *stepper, struct cursor *cursor,
			 const struct frame *frame, bool is_regexp G_GNUC_UNUSED)
{
	return code_stepper_step(stepper, cursor, frame, true);
}

/* Each slot is pushed, so what lies above sp is filled. */
bool v8_is_filling_frame(const struct cursor *cursor G_GNUC_UNUSED, uint64_t fp G_GNUC_UNUSED)
{
	return false;
}

/* Before it calls C, generated code aligns sp, and saves the old one there. */
bool v8_sp_above_deoptimizer(const struct cursor *cursor, uint64_t *sp)
{
	if (!cursor_read(cursor, cursor_sp(cursor), sp))
		return false;
	*sp += WORD_SIZE;
	return true;
}

static bool may_hold_return_address(const struct cursor *cursor, uint64_t slot)
{
	uint64_t word;

	return !cursor_read(cursor, slot, &word) ||
	       address_space_find(&cursor->process->space, word - 1, cursor->snapshot->moment.time);
}

/*
 * Without a frame, the return address is at sp, or above the rbp that has just been pushed. Only an
 * epilogue that drops the arguments has it in a register.
 */
bool v8_has_built_frame(const struct cursor *cursor)
{
	static const uint8_t leave[] = { 0x48, 0x8b, 0xe5, 0x5d }; /* mov rsp, rbp; pop rbp */
	const struct copied_range *window = &cursor->snapshot->code;
	uint64_t before = cursor_pc(cursor) - window->address;

	return before >= MAX_EPILOGUE_SIZE && before <= window->size &&
	       !memmem(window->bytes + before - MAX_EPILOGUE_SIZE, MAX_EPILOGUE_SIZE, leave,
		       sizeof(leave)) &&
	       !may_hold_return_address(cursor, cursor_sp(cursor)) &&
	       !may_hold_return_address(cursor, cursor_sp(cursor) + WORD_SIZE);
}

bool v8_is_past_frame_setup(const struct cursor *cursor, uint64_t start)
{
	static const uint8_t enter[] = { 0x55, 0x48, 0x89, 0xe5 }; /* push rbp; mov rbp, rsp */
	uint8_t bytes[sizeof(enter)];

	return cursor_pc(cursor) >= start + sizeof(enter) &&
	       process_read(cursor->process, start, bytes, sizeof(bytes)) &&
	       !memcmp(bytes, enter, sizeof(enter));
}
