/*
 * YJIT's blocks jump to each other, and all run in the one frame that its entry code made. That
 * frame grows only by pushes, so it has no stale words, and its first return address is its own.
 */
#include "user/runtime/ruby/processor.h"

/* The entry code saves r13, r12 and rbx; with frame pointers on, rbp before and padding after. */
#define MAX_ENTRY_WORDS 5
/* Around a call, YJIT saves the registers that are in use. */
#define MAX_FRAME_WORDS 24

static bool returns_into(struct unwinder *unwinder, const struct cursor *cursor, uint64_t address,
			 const struct mapped_file *file)
{
	const struct mapping *mapping =
		address_space_find(&cursor->process->space, address, cursor->snapshot->moment.time);

	return mapping && mapping->file == file &&
	       code_stepper_is_return_address(unwinder_code_stepper(unwinder), cursor, address);
}

/* Between its entry and its exit, YJIT's code has the context in r12. Other code need not. */
static unsigned int words_to_search(const struct cursor *cursor, uint64_t context)
{
	uint64_t held;

	if (!context || !cursor_get(cursor, CPU_12, &held) || held == context)
		return MAX_FRAME_WORDS + 1;
	return cursor->was_interrupted ? MAX_ENTRY_WORDS + 1 : 0;
}

static bool return_from(struct cursor *cursor, uint64_t slot)
{
	uint64_t pointer;

	if (slot > cursor_sp(cursor) && cursor_get(cursor, CPU_FP, &pointer) &&
	    pointer == slot - WORD_SIZE && cursor_read(cursor, pointer, &pointer))
		cursor_set(cursor, CPU_FP, pointer);
	cursor->known_registers &=
		~(REGISTER_BIT(CPU_BX) | REGISTER_BIT(CPU_12) | REGISTER_BIT(CPU_13));
	return cursor_return_from(cursor, slot);
}

enum step ruby_leave_yjit(struct unwinder *unwinder, struct cursor *cursor,
			  const struct mapped_file *file, uint64_t context)
{
	uint64_t slot = cursor_sp(cursor);
	uint64_t word;

	for (unsigned int left = words_to_search(cursor, context);
	     left && cursor_read(cursor, slot, &word); left--, slot += WORD_SIZE) {
		if (returns_into(unwinder, cursor, word, file))
			return return_from(cursor, slot) ? STEP_CALLER : STEP_FAILED;
	}
	return STEP_FAILED;
}
