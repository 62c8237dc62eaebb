/* Forks, execs, exits and new executable mappings, from one CPU's perf side band. */
#pragma once

#include "resolve/base/base.h"

enum change_type {
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_THREAD_EXIT,
	CHANGE_MAPPING,
};

struct process_change {
	uint64_t time;
	enum change_type type;
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* of a fork */
	uint64_t start;	     /* the rest is of a mapping */
	uint64_t size;
	uint64_t offset;
	uint64_t inode;
	bool shared;
	char path[];
};

struct side_band;

/*
 * NULL with errno set on failure: ENOMEM if its buffer cannot be locked. If prompt, its descriptor
 * is readable at every record.
 */
struct side_band *side_band_open(int cpu, bool prompt);
void side_band_close(struct side_band *band);
int side_band_fd(const struct side_band *band);

/*
 * Appends the changes up to a time. Later ones stay: what led to them may be on a CPU that was
 * drained a moment before. False if records were lost.
 */
bool side_band_drain(struct side_band *band, uint64_t until, GPtrArray *changes);
