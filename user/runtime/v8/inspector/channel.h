/* The connection to the worker in the target. */
#pragma once

#include "user/runtime/v8/inspector/messages.h"

struct channel {
	int fd;
	char *secret;
	GString *input;
	size_t searched; /* so much of the input has no end of a line */
};

enum reception {
	RECEIVED_MESSAGE,
	RECEIVED_NOTHING, /* in that time, or before the user interrupted jitprof */
	RECEIVED_END,
	RECEIVED_NONSENSE,
};

/* Takes over the descriptor. */
void channel_init(struct channel *channel, int fd, const char *secret);
void channel_clear(struct channel *channel);

/* The worker then stops the sampler, and ends. */
void channel_hang_up(const struct channel *channel);

void channel_send(const struct channel *channel, const char *command);

/* The deadline is on CLOCK_MONOTONIC. With 0, this takes only what has already come. */
enum reception channel_receive(struct channel *channel, uint64_t deadline, struct message *message);
