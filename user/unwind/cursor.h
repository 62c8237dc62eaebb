/* A cursor is a place in a sampled stack. It has the registers there, and reads the copied bytes.
 */
#pragma once

#include "bpf/abi/probes.h"
#include "user/arch/arch.h"
#include "user/process/jit/jit_tables.h"

#define SNAPSHOT_PAGE_SIZE 4096

struct bytes {
	const void *data;
	size_t size;
};

struct copied_range {
	uint64_t address;
	uint64_t size;
	const uint8_t *bytes;
	const uint8_t *page_was_read; /* NULL if all of it was */
};

/* A snapshot is what was copied out of a thread at the instant of a sample. */
struct snapshot {
	struct moment moment;
	uint64_t registers[REGISTER_COUNT];
	bool is_32_bit;
	bool is_degraded; /* less of the stack was copied, as the ring was nearly full */
	bool has_woken;	  /* during the copy, which was thrown away */
	uint32_t tid;
	uint64_t futex; /* the address that the thread is waiting on, or 0 */
	struct copied_range stack[2];
	struct copied_range code; /* around the pc */
	uint64_t stack_top;	  /* 0 if the thread was not on its own stack */

	struct bytes probed[PROBE_KINDS]; /* what each runtime has had read */
};

struct cursor {
	struct process *process;
	const struct snapshot *snapshot;
	bool *has_left_copy; /* or NULL; set by a read of the stack beyond what was copied */
	uint64_t registers[REGISTER_COUNT];
	uint64_t known_registers;
	/* The pc is where the thread was interrupted, and not a return address. */
	bool was_interrupted;
};

struct cursor cursor_start(struct process *process, const struct snapshot *snapshot);

static inline uint64_t cursor_pc(const struct cursor *cursor)
{
	return cursor->registers[CPU_PC];
}

/* Unless cursor_knows_sp, the true one may be higher. */
static inline uint64_t cursor_sp(const struct cursor *cursor)
{
	return cursor->registers[CPU_SP];
}

static inline bool cursor_knows_sp(const struct cursor *cursor)
{
	return cursor->known_registers & REGISTER_BIT(CPU_SP);
}

/* Returns false if the register's value in this frame is lost. */
static inline bool cursor_get(const struct cursor *cursor, enum cpu_register number,
			      uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(cursor->known_registers & REGISTER_BIT(number)))
		return false;
	*value = cursor->registers[number];
	return true;
}

static inline void cursor_set(struct cursor *cursor, enum cpu_register number, uint64_t value)
{
	cursor->registers[number] = value;
	cursor->known_registers |= REGISTER_BIT(number);
}

/* Reads the copied stack. The live process is never asked: its stack has moved on. */
bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *word);

/* Moves to the caller whose return address is in the word at `slot`, just below its sp. */
bool cursor_return_from(struct cursor *cursor, uint64_t slot);

/* Tells whether no frame can be above this one, as it is at the top of the main thread's stack. */
bool cursor_is_at_process_entry(const struct cursor *cursor);
