/* Sends one request to Pyroscope, and judges the answer. */
#pragma once

#include <stdatomic.h>

#include "resolve/base/base.h"

#define TOKEN_VARIABLE "JITPROF_TOKEN"
#define BASIC_AUTH_VARIABLE "JITPROF_BASIC_AUTH"

/* By default Pyroscope takes no profile that is over an hour old. */
#define MAX_RETRY_AFTER (600 * SECOND)

struct push_target {
	const char *url;
	const char *tenant; /* these may be NULL */
	const char *ca_file;
	const char *token_file;
	const char *basic_auth_file;
};

enum push_verdict {
	PUSH_ACCEPTED,
	PUSH_BUSY,	  /* no request would pass now */
	PUSH_TROUBLE,	  /* the fault may be the server's, or this request's */
	PUSH_UNEXPLAINED, /* a 422 from which a proxy has taken the reason */
	PUSH_TOO_LARGE,
	PUSH_REJECTED,
};

struct push_answer {
	enum push_verdict verdict;
	char *reason;	      /* to be freed; NULL if it was accepted */
	uint64_t retry_after; /* how long the server wants to be left alone, or 0 */
};

struct push_client;

/* Takes the credentials out of the environment, so that no command inherits them. */
struct push_client *push_client_new(const struct push_target *target, GError **error);
void push_client_free(struct push_client *client);

/* Whether it has credentials, and no TLS to protect them. */
bool push_client_is_exposed(const struct push_client *client);

/* Gives up at *deadline, which another thread may set. */
struct push_answer push_client_send(struct push_client *client, const char *query, const void *body,
				    size_t size, const _Atomic uint64_t *deadline);
