/*
 * A push protocol is how one kind of server takes profiles over HTTP. To add one, write a file here
 * that defines a struct push_protocol, and give it an option: a row in user/cli/option_kinds.c.
 *
 * 1. `check_label` sees each --label, so that a bad one is refused before the agent starts.
 * 2. After each interval, `encode` turns the profile into requests. Each goes into the spool,
 *    marked with the protocol's name, and may wait there until a later run of the agent.
 * 3. The pusher's thread posts a request to the server's URL, `path` and the request's query.
 * 4. `judge` reads the answer. By its verdict the request is removed, tried again or `split`.
 */
#pragma once

#include "user/profile/profile.h"

enum push_verdict {
	PUSH_ACCEPTED,
	PUSH_PARTLY_ACCEPTED,
	PUSH_BUSY,	  /* no request would pass now */
	PUSH_TROUBLE,	  /* the fault may be the server's, or this request's */
	PUSH_UNEXPLAINED, /* a refusal from which a proxy has taken the reason */
	PUSH_TOO_LARGE,
	PUSH_REJECTED,
};

typedef void request_visitor(const char *query, const GString *body, void *context);

/* The lists are keys and values in turn. */
struct encoding {
	const GPtrArray *labels;
	const GPtrArray *attributes; /* in OpenTelemetry's words, or NULL */
	bool is_uncompressed;
};

struct push_protocol {
	const char *name; /* spool files hold this, so it never changes */
	const char *option;
	const char *path;
	const char *content_type;
	const char *example_url;
	bool owns_unmarked_requests; /* those that 0.1.0 spooled, with no protocol's name */
	bool declares_gzip;	     /* in Content-Encoding, for a body that has it */
	/* This may be NULL. */
	bool (*check_label)(const char *key, const char *value, GError **error);
	void (*encode)(struct profile *profile, const struct encoding *encoding,
		       request_visitor *visit, void *context);
	/* It may set a message for the user, which is otherwise the start of a refusal's body. */
	enum push_verdict (*judge)(long status, const GString *answer, char **message);
	/* Visits smaller requests that together have the samples of this one, or returns false. */
	bool (*split)(const char *query, const void *body, size_t size, request_visitor *visit,
		      void *context);
	/* Names a request in a warning. It may be NULL, and so may its result. */
	char *(*describe)(const char *query);
};
