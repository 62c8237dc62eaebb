#include "user/unwind/cursor.h"

/* The loader's entry code may have moved sp by this much when it makes its calls. */
#define ENTRY_FRAME_SIZE 32
#define MAX_FRAME_SIZE MIB

struct cursor cursor_start(struct process *process, const struct snapshot *snapshot)
{
	struct cursor cursor = {
		.process = process,
		.snapshot = snapshot,
		.known_registers = ALL_REGISTERS,
		.was_interrupted = true,
	};

	memcpy(cursor.registers, snapshot->registers, sizeof(cursor.registers));
	return cursor;
}

static bool read_word(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(snapshot->stack); i++) {
		const struct copied_range *range = &snapshot->stack[i];
		uint64_t offset = address - range->address;

		if (offset >= range->size || range->size - offset < WORD_SIZE)
			continue;

		uint64_t in_pages = offset + range->address % SNAPSHOT_PAGE_SIZE;

		if (range->page_was_read &&
		    !(range->page_was_read[in_pages / SNAPSHOT_PAGE_SIZE] &&
		      range->page_was_read[(in_pages + WORD_SIZE - 1) / SNAPSHOT_PAGE_SIZE]))
			continue;
		memcpy(word, range->bytes + offset, WORD_SIZE);
		return true;
	}
	return false;
}

static bool is_on_stack(const struct cursor *cursor, uint64_t address)
{
	uint64_t sp = cursor_sp(cursor);
	uint64_t top = cursor->snapshot->stack_top;

	return address - sp < (top > sp ? top - sp : MAX_FRAME_SIZE);
}

bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *word)
{
	bool was_read = read_word(cursor->snapshot, address, word);

	if (!was_read && cursor->has_left_copy && is_on_stack(cursor, address))
		*cursor->has_left_copy = true;
	return was_read;
}

bool cursor_return_from(struct cursor *cursor, uint64_t slot)
{
	uint64_t pc;

	if (!cursor_read(cursor, slot, &pc))
		return false;
	cursor->known_registers &= CALLEE_SAVED_REGISTERS;
	cursor->was_interrupted = false;
	cursor_set(cursor, CPU_PC, arch_code_address(pc));
	cursor_set(cursor, CPU_SP, slot + WORD_SIZE);
	return true;
}

bool cursor_is_at_process_entry(const struct cursor *cursor)
{
	return cursor_sp(cursor) + ENTRY_FRAME_SIZE - cursor->process->facts.start_stack <=
	       2 * ENTRY_FRAME_SIZE;
}
