#include "user/unwind/roots.h"

#include "user/unwind/cfi.h"

#define LOWEST_CODE_ADDRESS (64 * KIB)

/* A guard page lies between a thread's stack and whatever is below it. */
static bool has_gap_above(const struct copied_range *range, uint64_t sp)
{
	uint64_t first_page = range->address / SNAPSHOT_PAGE_SIZE;

	if (!range->page_was_read || sp - range->address >= range->size)
		return false;
	/* The copy stops at a page that cannot be read. */
	return !range->page_was_read[(range->address + range->size - 1) / SNAPSHOT_PAGE_SIZE -
				     first_page];
}

bool root_is_on_fiber(const struct cursor *cursor)
{
	const struct snapshot *snapshot = cursor->snapshot;

	if (!snapshot->stack_top)
		return true;
	/* The top is otherwise the thread's control block, which any mapping may lie below. */
	return snapshot->stack_top != cursor->process->facts.start_stack &&
	       (snapshot->tid == cursor->process->pid ||
		has_gap_above(&snapshot->stack[0], cursor_sp(cursor)));
}

/* A frame with no unwind information counts as frameless. */
static bool is_frameless(const struct frame *frame)
{
	const struct rule *rule = cfi_rule_in_file(frame_file(frame), frame->file_address);

	return !rule || rule_has_same_cfa(rule, &arch_frameless_rule);
}

/* A context switch enters a fiber's function with a return address that no call has pushed. */
static bool has_forged_return(struct code_stepper *stepper, const struct cursor *cursor,
			      const struct frame *frame)
{
	const struct rule *rule = cfi_rule_in_file(frame_file(frame), frame->file_address);
	struct cursor caller = *cursor;

	/* Wrong unwind information would lead to such a word too, so the code must agree. */
	if (rule && rule_apply(rule, &caller) != STEP_CALLER)
		return false;
	if (!code_stepper_find_return(stepper, cursor, frame, rule ? cursor_sp(&caller) : 0,
				      &caller))
		return false;

	uint64_t address = cursor_pc(&caller);
	struct frame landing = frame_locate(cursor->process, address, &cursor->snapshot->moment);

	if (address < LOWEST_CODE_ADDRESS || address >> USER_ADDRESS_BITS)
		return root_is_on_fiber(cursor);
	if (landing.source != FRAME_NATIVE)
		return false;

	unsigned int traits = code_stepper_traits(stepper, &caller, &landing);

	/* A call that a signal handler has injected returns into the middle of a function. */
	if (!(traits & CODE_IS_ENTRY))
		return false;
	/* A tracer's return hook is forged too, but it goes on to the true caller. */
	return (traits & CODE_ENDS_IN_TRAP) || (root_is_on_fiber(cursor) && is_frameless(&landing));
}

bool root_is_at(struct code_stepper *stepper, const struct cursor *cursor,
		const struct frame *frame)
{
	uint64_t result;

	if (frame->source != FRAME_NATIVE || cursor->snapshot->has_woken)
		return false;

	unsigned int traits = code_stepper_traits(stepper, cursor, frame);

	if (cursor->was_interrupted) {
		/* The new thread has yet to run its first instruction. */
		if ((traits & CODE_FOLLOWS_CLONE) &&
		    cursor_get(cursor, CPU_SYSCALL_RESULT, &result) && !result)
			return true;
	} else if ((traits & CODE_STARTS_THREAD) ||
		   ((traits & CODE_IS_TRAMPOLINE) && root_is_on_fiber(cursor) &&
		    is_frameless(frame))) {
		return true;
	}
	return has_forged_return(stepper, cursor, frame);
}
