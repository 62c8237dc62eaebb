/* Requests that are still to be sent, as files in a private directory. Not safe for threads. */
#pragma once

#include "resolve/base.h"

struct spooled {
	uint64_t id; /* when it was added, CLOCK_REALTIME; they rise */
	uint64_t size;
	uint64_t failed_at; /* for the sender's use, as are the rest */
	unsigned int strikes;
	uint64_t accepted_before;
};

struct spool {
	int directory_fd;
	GQueue requests; /* the oldest first */
	uint64_t size;
	uint64_t max_size;
	uint64_t last_id;
	uint64_t dropped; /* to make room */
};

/* Creates the directory, and takes up what is in it. Fails if another agent has it. */
bool spool_open(struct spool *spool, const char *path, uint64_t max_size, GError **error);
void spool_close(struct spool *spool);

/* Makes room by dropping the oldest requests. */
bool spool_add(struct spool *spool, const char *query, const GString *body, GError **error);

/* The query, a NUL, and the body. NULL if the file has gone. */
GBytes *spool_read(const struct spool *spool, uint64_t id);

/* NULL if it has been dropped. */
GList *spool_find(const struct spool *spool, uint64_t id);
void spool_remove(struct spool *spool, GList *link);
