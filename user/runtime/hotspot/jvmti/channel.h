/* The agent's end of the socket. Only the agent's thread uses it. */
#pragma once

#include "user/runtime/hotspot/jvmti/base.h"

struct channel {
	int fd;
	bool is_closed;
	size_t used;
	char buffer[64 * KIB];
};

bool channel_connect(struct channel *channel, const char *path);

/* False if nothing came in that time, or if the channel has closed. */
bool channel_receive(struct channel *channel, void *bytes, size_t size, uint64_t max_wait);

/* This asks the kernel, and never waits. */
bool channel_has_closed(const struct channel *channel);

void channel_send(struct channel *channel, enum message_type type, const void *body, size_t size);
void channel_flush(struct channel *channel);

/* Names are cut to AGENT_MAX_NAME bytes with their NUL, and NULL is an empty one. */
size_t name_size(const char *name);
char *put_name(char *out, const char *name);
