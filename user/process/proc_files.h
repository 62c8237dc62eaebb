/* Reads and parses files in /proc. */
#pragma once

#include "resolve/base/base.h"

#define CLOCK_TICK (10 * MILLISECOND) /* the unit of times in /proc */

struct proc_stat {
	char name[16];
	char state;
	bool never_execed;
	bool is_exiting;
	bool has_memory;
	uint32_t parent_pid;
	uint32_t thread_count;
	uint64_t start_time;  /* CLOCK_BOOTTIME, early by less than a tick */
	uint64_t start_stack; /* 0 for a zombie, or without the right to trace the task */
};

struct proc_status {
	uint32_t pid; /* of the process, where a thread was asked for */
	uint32_t inner_pid;
	uint32_t uid;
};

int proc_open(uint32_t id, const char *name, int flags);

/* Returns the whole file with a NUL after it, or NULL. Closes fd, which may be -1. */
GString *proc_read(int fd);

bool proc_read_stat(uint32_t id, struct proc_stat *stat);
bool proc_started_at(const struct proc_stat *stat, uint64_t start_time);
bool proc_read_status(uint32_t id, struct proc_status *status);

/* Returns the flags that a descriptor was opened with, or -1. */
int proc_read_open_flags(uint32_t id, int descriptor);

/* Returns the id of the mount that a descriptor's file is on, or -1. */
int proc_read_mount_id(uint32_t id, int descriptor);

/* Returns the numeric entries of a directory, as an array of uint32_t. */
GArray *proc_list(const char *directory);

/* Returns the pids, followed by all of their descendants. */
GArray *proc_with_descendants(const GArray *pids);
