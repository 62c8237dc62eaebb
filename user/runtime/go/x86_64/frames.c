#include "user/runtime/go/processor.h"

/* The arguments that an entry from C passes on, below the C registers that it has saved. */
#define C_ENTRY_ARGUMENTS_SIZE 24
#define C_ENTRY_SAVED_SIZE 48
#define UCONTEXT_REGISTERS 40

/* The function keeps its sp in r12, and rbp confirms it. */
bool go_sp_of_vdso_caller(const struct cursor *cursor, uint64_t frame_size, uint64_t *sp)
{
	uint64_t pointer;

	return cursor_get(cursor, CPU_12, sp) && cursor_get(cursor, CPU_FP, &pointer) &&
	       pointer + WORD_SIZE == *sp + frame_size;
}

static bool restore(struct cursor *cursor, const enum cpu_register *registers, size_t count,
		    uint64_t address)
{
	uint64_t value;

	for (size_t i = 0; i < count; i++) {
		if (!cursor_read(cursor, address + i * WORD_SIZE, &value))
			return false;
		cursor_set(cursor, registers[i], value);
	}
	return true;
}

static void restore_c_registers(struct cursor *cursor, uint64_t sp, int64_t frame_size)
{
	static const enum cpu_register saved[] = { CPU_BX, CPU_12, CPU_13, CPU_14, CPU_15 };
	uint64_t pointer;

	if (frame_size < C_ENTRY_ARGUMENTS_SIZE + C_ENTRY_SAVED_SIZE)
		return;
	restore(cursor, saved, G_N_ELEMENTS(saved), sp + C_ENTRY_ARGUMENTS_SIZE);
	if (cursor_read(cursor, cursor_sp(cursor) - 2 * WORD_SIZE, &pointer))
		cursor_set(cursor, CPU_FP, pointer);
}

bool go_return_from(struct cursor *cursor, const struct frame *frame G_GNUC_UNUSED,
		    const struct go_function *function, uint64_t sp)
{
	return cursor_return_from(cursor, sp + (uint64_t)function->frame_size);
}

bool go_return_to_c(struct unwinder *unwinder G_GNUC_UNUSED, struct cursor *cursor,
		    const struct frame *frame, const struct go_function *function)
{
	uint64_t sp = cursor_sp(cursor);

	if (function->frame_size < 0 || !go_return_from(cursor, frame, function, sp))
		return false;
	if (function->frame_size) {
		cursor->known_registers &= ~CALLEE_SAVED_REGISTERS;
		restore_c_registers(cursor, sp, function->frame_size);
	}
	return true;
}

/* The handler has only pushed a return address. */
bool go_leave_injected_call(struct cursor *cursor G_GNUC_UNUSED)
{
	return true;
}

bool go_restore_signal_context(struct cursor *cursor)
{
	static const enum cpu_register saved[] = { CPU_8,  CPU_9,  CPU_10, CPU_11, CPU_12, CPU_13,
						   CPU_14, CPU_15, CPU_DI, CPU_SI, CPU_FP, CPU_BX,
						   CPU_DX, CPU_AX, CPU_CX, CPU_SP, CPU_PC };

	return restore(cursor, saved, G_N_ELEMENTS(saved), cursor_sp(cursor) + UCONTEXT_REGISTERS);
}
