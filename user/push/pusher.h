/* Sends profiles from a spool, on a thread of its own, so that no server holds up sampling. */
#pragma once

#include "user/profile/profile.h"
#include "user/push/http.h"

struct push_options {
	struct push_target target;
	const char *spool;
	uint64_t max_spool_size;
	GPtrArray *attributes; /* this and the next are for struct encoding */
	bool is_uncompressed;
};

struct push_counters {
	uint64_t accepted;
	uint64_t partly_accepted;
	uint64_t retried;
	uint64_t rejected;
	uint64_t dropped;    /* from the spool */
	uint64_t relabelled; /* samples; see series_limit.h */
	uint64_t waiting;
	uint64_t spool_size;
	uint64_t max_spool_size;
};

typedef void log_function(const char *format, ...) G_GNUC_PRINTF(1, 2);

struct pusher;

/* Takes over the client. Nothing is sent before pusher_start. */
struct pusher *pusher_new(struct push_client *client, const struct push_options *options,
			  log_function *log, GError **error);
void pusher_start(struct pusher *pusher);

/* The labels are keys and values in turn. This changes the profile. */
void pusher_add(struct pusher *pusher, struct profile *profile, const GPtrArray *labels);

/* Any thread may ask. */
struct push_counters pusher_counters(struct pusher *pusher);

/* Goes on sending for a few seconds. What is left stays in the spool. */
void pusher_free(struct pusher *pusher);
