/* Starts the worker in a Node that was not prepared for it, unless that could harm the Node. */
#pragma once

#include "user/runtime/heap_tracker.h"

/* What a Node's options say of its inspector. */
struct inspector_options {
	uint16_t port; /* 0 if the system chooses it */
	bool is_public;
	bool hides_address;
	bool is_forbidden;
};

/* The words are NODE_OPTIONS and then the command line, with NULs or spaces between them. */
struct inspector_options inspector_options_parse(const char *words, size_t size);

/* Returns the worker's connection, or -1. */
int connect_to_running(const struct heap_request *request, const char *secret, GError **error);
