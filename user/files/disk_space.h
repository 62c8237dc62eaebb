/* Writing on a full disk: old files give way to a new one, but only while that helps. */
#pragma once

#include "resolve/base/base.h"

#define DISK_BLOCK_SIZE (4 * KIB) /* what even the smallest file takes */

/* This works as `fail` does, and keeps the errno as the error's code. */
#define fail_with_errno(error, number, ...)                                                        \
	(g_set_error(error, errno_domain(), number, __VA_ARGS__), false)

GQuark errno_domain(void);

/* Tells whether the disk ran out of blocks, inodes or quota. The error may be NULL. */
bool is_disk_full(const GError *error);

struct eviction {
	bool (*write)(void *context, GError **error);
	/* Gives the size of the file that it has deleted, or 0 if it has none to spare. */
	uint64_t (*delete_oldest)(void *context, bool is_first);
	void *context;
};

/* Starts as zeros. */
struct eviction_pause {
	uint64_t length;
	uint64_t ends_at;
};

/*
 * Deletes at most twice the size to be written. If that is not enough, a snapshot or another
 * writer has the space, so nothing more is deleted for a pause that doubles each time.
 */
bool write_with_eviction(const struct eviction *eviction, struct eviction_pause *pause,
			 uint64_t size, GError **error);
