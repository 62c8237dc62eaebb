/* All the tables that describe a process's generated code: its own, and its parent's. */
#pragma once

#include "user/process/jit/live_table.h"
#include "user/process/process.h"

enum refresh_mode {
	REFRESH_ROUTINE,
	REFRESH_LAST, /* look everywhere, and take longer to read to the end */
};

/* Puts a table that the user gave before the others. */
void jit_tables_add(struct process *process, struct live_table *live);

/* Tells how long the parent's perf map was at the fork. Call it before the first search. */
void jit_tables_set_fork_stamp(struct process *process, uint64_t table_id, uint64_t size);

/* Looks for tables that are new or have been replaced, without reading them. */
void jit_tables_search(struct process *process, enum refresh_mode mode);

/* Reads what has been written since the last call, as far as time allows. */
void jit_tables_refresh(struct process *process, enum refresh_mode mode);
bool jit_tables_are_behind(const struct process *process);

/* See live_table_find. */
struct jit_answer jit_tables_find(struct process *process, const struct mapping *mapping,
				  uint64_t address, const struct moment *moment, bool is_retry);

/*
 * Whether an entry of the table at this index is known to be about this process, and about what
 * the mapping holds. The mapping may be NULL.
 */
bool jit_tables_is_current(struct process *process, size_t index, const struct mapping *mapping,
			   const struct jit_code *code);

/*
 * As long as this and the moment's table_size are the same, and this is not 0, so is every answer
 * of jit_tables_find. The size stays out of the hash, or a target could choose one that collides.
 */
uint64_t jit_tables_version(const struct process *process, const struct moment *moment);

/* No sample from before this moment is still to be named. */
void jit_tables_forget(struct process *process, const struct moment *moment);

/* Returns the perf map whose length the samples should carry, or NULL. */
const struct live_table *jit_tables_watched(const struct process *process);

size_t jit_tables_count(const struct process *process);
const struct live_table *jit_tables_at(const struct process *process, size_t index);

/* Returns when any of the tables last grew. */
uint64_t jit_tables_grown_at(const struct process *process);

/* Counts the lines and records of the process's own tables that could not be used. */
uint64_t jit_tables_skipped(const struct process *process);

/* Leaves a warning for each table that could not be used in full. */
void jit_tables_warn(struct process *process);
