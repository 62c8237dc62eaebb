/* A JIT table that is being written while it is read: what did it say at a sample's time? */
#pragma once

#include "resolve/jit/code_table.h"

/* When a sample was taken: by the clock, and by the length of the perf map that was watched. */
struct moment {
	uint64_t time;
	uint64_t table_id;
	uint64_t table_size;
};

struct jit_answer {
	enum code_match match;
	struct jit_code *code; /* valid until the table is next refreshed or pruned */
	bool may_change;       /* the writer may not have caught up with the sample yet */
};

/* Counted by reference: forked children use their parent's. */
struct live_table {
	struct code_table *table;
	char *path;
	uint64_t id; /* changes with the inode */
	uint64_t checked_at;
	uint64_t opened_at;
	/* Bounds on the file's length at the samples from before it was opened. */
	uint64_t least_early_size;
	uint64_t opened_size;
	/* The file was last rewritten between these times. */
	uint64_t rewritten_after;
	uint64_t rewritten_before;
	uint64_t grown_at;
	uint64_t doubtful_size; /* the lines up to here may be those of an earlier process */
};

/* Takes over fd. was_absent: the file did not exist when the process's first samples were taken. */
struct live_table *live_table_new(int fd, enum table_format format, const char *path,
				  bool was_absent);
void live_table_unref(struct live_table *live);

/* Another file has taken its place. Takes over fd. */
void live_table_replace(struct live_table *live, int fd);

void live_table_refresh(struct live_table *live, uint64_t budget);

/* Later moments with the same stamp all get the same answers. */
uint64_t live_table_changed_at(const struct live_table *live);

/* In a retry, the table had no entry for this address when the sample was first looked at. */
struct jit_answer live_table_find(struct live_table *live, uint64_t address,
				  const struct moment *moment, bool is_retry);

/* Searches a perf map for a time that may be long before the map was opened. */
struct jit_answer live_table_find_unstamped(struct live_table *live, uint64_t address,
					    uint64_t time);

/* Converts a file's time to CLOCK_MONOTONIC. The result may be early by file_time_lag. */
int64_t file_time_to_monotonic(struct timespec time);
uint64_t file_time_lag(void);
