/*
 * The machine as the product sees it: files, /proc, memory and clocks, all from a fixture.
 *
 * Between host_start and host_stop, the calls in calls.h come here on the starting thread.
 * The state stands still within a batch. While recording, a source fills the fixture on demand, so
 * the live run and its replays are answered by the same code.
 */
#pragma once

#include "tests/replay/fixture.h"

struct clocks {
	uint64_t monotonic;
	uint64_t boottime;
	uint64_t realtime;
	uint64_t tick;
};

struct host_source {
	/* Brings an item of the fixture up to date, once in each batch. */
	void (*update)(struct item_key key);
	/* ELF files are too large to save whole, so they are read from the disk. */
	ssize_t (*read_elf)(const char *path, int fd, void *buffer, size_t size, uint64_t offset);
};

/* The reads of what the fixture does not have. */
struct misses {
	uint64_t memory;
	uint64_t files;
};

/* The source is NULL in a replay. */
void host_start(struct fixture *fixture, const struct host_source *source);
struct misses host_stop(void);

/* While it is paused, and on other threads, calls reach the real machine. */
void host_pause(bool is_paused);
bool host_is_running(void);

struct fixture *host_fixture(void);
uint32_t host_batch(void);
void host_next_batch(void);

/* As of the current batch. NULL, and counted as a miss, if it was not saved. */
const struct item *host_item(enum item_kind kind, const char *path, uint64_t offset);

/* Each fails as its system call would. A path is absolute. */
int host_open(const char *path, int flags);
bool host_status(const char *path, struct statx *status);
ssize_t host_read_at(int fd, void *buffer, size_t size, uint64_t offset);

struct open_file {
	const char *path;
	int flags;
	uint64_t position;
};

/* NULL for a descriptor that is not from host_open. */
struct open_file *host_file(int fd);
void host_copy_file(int fd, int copy_fd);
void host_forget_file(int fd);
