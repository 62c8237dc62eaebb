/* A small HTTP server on a thread of its own, for Prometheus and for health checks. */
#pragma once

#include "resolve/base/base.h"

#define MAX_METRICS_CLIENTS 16

/* Appends the body for a path, and returns the status. It is called on the server's thread. */
typedef unsigned int page_writer(const char *path, GString *body, void *context);

struct metrics_server;

/* The address is PORT, :PORT, IPV4:PORT or [IPV6]:PORT. Without a host, it is on loopback. */
struct metrics_server *metrics_server_new(const char *address, GError **error);

/* The thread has the caller's signal mask. */
void metrics_server_start(struct metrics_server *server, page_writer *write_page, void *context);
void metrics_server_free(struct metrics_server *server);
