/*
 * A static program cannot load the host's libraries. The bridge is a small dynamic program that
 * does. jitprof carries it, runs it from memory when it needs one of the services in protocol.h,
 * and talks to it over a socket. It ends when it is closed or jitprof ends, even in mid-request.
 */
#pragma once

#include <stdatomic.h>

#include "resolve/base/base.h"
#include "resolve/bridge/protocol.h"

typedef struct bridge bridge_t;

/* The error says what the host lacks. */
struct bridge *bridge_open(const char *service, GError **error);
void bridge_close(struct bridge *bridge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bridge_t, bridge_close)

/* Calls then fail from *deadline on, which another thread may set. */
void bridge_set_deadline(struct bridge *bridge, const _Atomic uint64_t *deadline);

/* After one of these has failed, so does each later one. */
void bridge_write(struct bridge *bridge, const void *bytes, size_t size);
void bridge_write_text(struct bridge *bridge, const char *text);
/* Returns an empty field on failure. */
GString *bridge_read(struct bridge *bridge);
bool bridge_has_failed(const struct bridge *bridge);
