/* The few helpers that every layer shares. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "resolve/base/clocks.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Closes a descriptor when its variable goes out of scope; -1 is left alone. */
#define autoclose __attribute__((cleanup(close_fd)))

void close_fd(int *fd);

/* Runs the next statement for each value of a hash table, with a new variable `type *name`. */
#define FOR_EACH_VALUE(type, name, table)                                                          \
	for (GHashTableIter state_, *iterator_ = &state_; iterator_; iterator_ = NULL)             \
		for (typeof(type) *(name) = (g_hash_table_iter_init(iterator_, table), NULL);      \
		     g_hash_table_iter_next(iterator_, NULL, (void **)&(name));)

/* Takes a descriptor out of an autoclose variable. */
int steal_fd(int *fd);

/* The watch is edge-triggered. */
void watch_for_input(int epoll_fd, int fd);

/* Sets *error and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * A failure that may not happen again, such as EMFILE or a timeout, is counted for its thread.
 * Whoever keeps a result compares the count before and after, and tries again later if it moved.
 */
void note_failure(int number);
uint64_t passing_failures(void);

/* A file that could hang is held by an O_PATH descriptor, and reached through these. */
struct remote_files {
	ssize_t (*read)(int fd, uint64_t offset, void *buffer, size_t size);
	bool (*stat)(int fd, struct stat *status);
};

void set_remote_files(const struct remote_files *files);
bool is_remote_file(int fd);

/* These work as pread and fstat do, on remote files too. */
ssize_t read_some_at(int fd, uint64_t offset, void *buffer, size_t size);
bool file_status(int fd, struct stat *status);

/* Returns true only if all of the bytes were there. */
bool read_at(int fd, uint64_t offset, void *buffer, size_t size);

bool is_same_file(int first, int second);

/* Returns an unnamed file that holds these bytes, or -1. */
int memory_file(const void *bytes, size_t size);

/* Returns the time since the epoch to the nearest millisecond, or 0 for an earlier time. */
uint64_t date_time_ns(GDateTime *time);

/* Returns a number, never 0, that no other object in this process has had. */
uint64_t unique_id(void);

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
	uint64_t mixed =
		(first * UINT64_C(0x9e3779b97f4a7c15) + second) * UINT64_C(0xd6e8feb86659fd93);

	return mixed ^ (mixed >> 32);
}

uint64_t hash_bytes(const char *bytes, size_t length);

/* Returns how many of the sorted elements start with a uint64_t that is at most key. */
size_t count_at_or_below(const void *elements, size_t count, size_t stride, uint64_t key);

/* Returns the last of those, or NULL. */
const void *last_at_or_below(const void *elements, size_t count, size_t stride, uint64_t key);
const void *last_in_array_at_or_below(GArray *array, uint64_t key);

/* Orders elements by the uint64_t that they start with. */
int compare_leading_u64(const void *left, const void *right);
int compare_leading_u64_falling(const void *left, const void *right);
int compare_leading_u64_with_data(const void *left, const void *right, void *unused);
