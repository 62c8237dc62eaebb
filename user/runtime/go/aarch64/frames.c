/* A Go frame has its return address at sp, and the caller's frame pointer just below that. */
#include "user/arch/aarch64/emulator.h"
#include "user/runtime/go/processor.h"
#include "user/unwind/code_reader.h"

#define INJECTED_FRAME_SIZE 16
#define POP_LINK 0xf84107feU		/* ldr x30, [sp], #16 */
#define RESET_FRAME_POINTER 0xd10023fdU /* sub x29, sp, #8 */

/* The function keeps its sp in x20, and x29 confirms it. */
bool go_sp_of_vdso_caller(const struct cursor *cursor, uint64_t frame_size G_GNUC_UNUSED,
			  uint64_t *sp)
{
	uint64_t pointer;

	return cursor_get(cursor, CPU_X20, sp) && cursor_get(cursor, CPU_FP, &pointer) &&
	       pointer + WORD_SIZE == *sp;
}

/* Before a tail call, systemstack pops its frame by hand, which the function table misses. */
static bool has_popped_frame(const struct cursor *cursor, const struct frame *frame)
{
	struct code_reader reader;

	code_reader_init(&reader, cursor, frame);

	uint64_t last = cursor_pc(cursor) - INSTRUCTION_SIZE;

	if (instruction_at(&reader.code, last) == RESET_FRAME_POINTER)
		last -= INSTRUCTION_SIZE;
	return instruction_at(&reader.code, last) == POP_LINK;
}

bool go_return_from(struct cursor *cursor, const struct frame *frame,
		    const struct go_function *function, uint64_t sp)
{
	bool is_live_assembly = function->is_assembly && cursor->was_interrupted;
	uint64_t size = is_live_assembly && has_popped_frame(cursor, frame)
				? 0
				: (uint64_t)function->frame_size;
	uint64_t start = frame->address - (frame->file_address - function->start);
	uint64_t pc;

	if (size ? !cursor_read(cursor, sp, &pc) : !cursor_get(cursor, CPU_LR, &pc))
		return false;
	/* Assembly may call without a frame, and so overwrite the link register. */
	if (!size && function->is_assembly && pc - start < function->size)
		return false;
	cursor->known_registers &= CALLEE_SAVED_REGISTERS;
	cursor->was_interrupted = false;
	cursor_set(cursor, CPU_PC, arch_code_address(pc));
	cursor_set(cursor, CPU_SP, sp + size);
	return true;
}

/* These functions save and restore as C does, so their code tells where. */
bool go_return_to_c(struct unwinder *unwinder, struct cursor *cursor, const struct frame *frame,
		    const struct go_function *function G_GNUC_UNUSED)
{
	return unwinder_step(unwinder, cursor, frame) == STEP_CALLER;
}

/* The handler has pushed the link register. */
bool go_leave_injected_call(struct cursor *cursor)
{
	uint64_t link;

	if (!cursor_read(cursor, cursor_sp(cursor), &link))
		return false;
	cursor_set(cursor, CPU_LR, link);
	cursor_set(cursor, CPU_SP, cursor_sp(cursor) + INJECTED_FRAME_SIZE);
	return true;
}

/* Handlers return to the vDSO here, and never to a function of Go's. */
bool go_restore_signal_context(struct cursor *cursor G_GNUC_UNUSED)
{
	return false;
}
