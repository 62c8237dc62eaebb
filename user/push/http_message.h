/* A request to post, and its reply. */
#pragma once

#include <stdatomic.h>

#include "resolve/base/base.h"

/* Servers refuse old profiles, often after an hour, so no longer wait is honoured. */
#define MAX_RETRY_AFTER (600 * SECOND)

/* Of a reply as it is sent, with its headers. */
#define MAX_REPLY_SIZE (256 * KIB)

/* Any of these may be NULL or 0. */
struct connection_options {
	const char *ca_file;
	const char *certificate_file; /* the client's */
	const char *key_file;
	uint64_t timeout; /* for a whole request, however long the server is silent */
};

struct http_request {
	const struct connection_options *connection;
	const char *url;
	char **headers; /* each is "Name: value"; at least one, and then NULL */
	const void *body;
	size_t size;
	const _Atomic uint64_t *deadline; /* another thread may set it */
};

typedef struct http_reply {
	long status;	      /* 0 if there was no reply */
	GString *body;	      /* its first 64 KiB; never NULL */
	uint64_t retry_after; /* how long the server wants to be left alone, or 0 */
	char *failure;	      /* why there was no reply, or NULL */
} http_reply_t;

void http_reply_clear(struct http_reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(http_reply_t, http_reply_clear)

/*
 * Fills an empty reply from what an HTTP/1 server has sent so far. Returns true if more bytes would
 * change nothing. The status stays 0 until the headers are whole, and if they are not HTTP's.
 */
bool http_reply_parse(struct http_reply *reply, const char *bytes, size_t size);

/* Takes the value of a Retry-After header, which is seconds or a date. */
uint64_t parse_retry_after(const char *value);
