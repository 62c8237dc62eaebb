/* Sends one request to a server, and has the protocol judge the answer. */
#pragma once

#include "user/push/http_message.h"
#include "user/push/protocol.h"

#define TOKEN_VARIABLE "JITPROF_TOKEN"
#define BASIC_AUTH_VARIABLE "JITPROF_BASIC_AUTH"

struct push_target {
	const struct push_protocol *protocol;
	const char *url;
	bool is_whole_url; /* so the protocol's path is not added */
	struct connection_options connection;
	GPtrArray *headers; /* names and values in turn; this and the rest may be NULL */
	const char *tenant;
	const char *token_file;
	const char *basic_auth_file;
};

struct push_answer {
	enum push_verdict verdict;
	char *reason;	      /* to be freed; NULL if all is well */
	uint64_t retry_after; /* how long the server wants to be left alone, or 0 */
};

struct push_client;

/* Takes the credentials out of the environment, so that no command inherits them. */
struct push_client *push_client_new(const struct push_target *target, GError **error);
void push_client_free(struct push_client *client);

/* Tells whether the client has credentials, and no TLS to protect them. */
bool push_client_is_exposed(const struct push_client *client);

/* Gives up at *deadline, which another thread may set. */
struct push_answer push_client_send(struct push_client *client, const char *query, const void *body,
				    size_t size, const _Atomic uint64_t *deadline);
