/*
 * Requests that are still to be sent, as files in a private directory, or in memory while that
 * cannot be written. A file has a line that names its protocol, the query, a NUL, and the body.
 * Files of another protocol are left alone. The caller does the locking.
 */
#pragma once

#include "user/files/disk_space.h"
#include "user/push/protocol.h"

#define MAX_SPOOL_MEMORY (32 * MIB)

struct spooled {
	uint64_t id; /* when it was added, CLOCK_REALTIME; they rise */
	uint64_t size;
	GString *unsaved;   /* its contents, for as long as they are in no file */
	uint64_t failed_at; /* for the sender's use, as are the rest */
	unsigned int strikes;
	unsigned int unexplained_failures;
	uint64_t accepted_before;
};

struct spool {
	const struct push_protocol *protocol;
	char *path;
	int directory_fd; /* -1 while there is no directory */
	GQueue requests;  /* the oldest first */
	uint64_t size;
	uint64_t unsaved_size;
	uint64_t max_size;
	uint64_t last_id;
	uint64_t dropped;    /* to make room */
	uint64_t vanished;   /* with their directory */
	uint64_t left_alone; /* since they are of another protocol */
	struct eviction_pause pause;
};

/* Creates the directory, and takes up what is in it. Fails if another agent has it. */
bool spool_open(struct spool *spool, const struct push_protocol *protocol, const char *path,
		uint64_t max_size, GError **error);
void spool_close(struct spool *spool);

/*
 * Makes the directory again if it has gone, and makes room by dropping the oldest requests. False
 * means that the request waits in memory. Only for the thread that opened the spool.
 */
bool spool_add(struct spool *spool, const char *query, const GString *body, GError **error);

/* Adds a piece of a request that is about to be removed, so it drops nothing. */
void spool_add_piece(struct spool *spool, const char *query, const GString *body);

/* Saves what is in memory, in place of older files if need be, and drops what finds no room. */
void spool_flush(struct spool *spool);

/* Returns the query, a NUL and the body. The error is a GFileError, INVAL for a damaged file. */
GBytes *spool_read(const struct spool *spool, const struct spooled *request, GError **error);

/* Returns NULL if the request has been dropped. */
GList *spool_find(const struct spool *spool, uint64_t id);
void spool_remove(struct spool *spool, GList *link);
