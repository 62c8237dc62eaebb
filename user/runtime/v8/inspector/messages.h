/*
 * What the worker in the target sends: a JSON object on each line, whose "type" is one of these.
 * jitprof's commands are lines too: the secret, and then "start INTERVAL", "poll" or "snapshot".
 */
#pragma once

#include "resolve/base/base.h"

#define MAX_MESSAGE_SIZE (16 * MIB)

enum message_type {
	MESSAGE_STARTED,
	MESSAGE_CHUNK,	   /* a piece of a heap snapshot */
	MESSAGE_SURVIVORS, /* the answer to "poll", and after the last chunk to "snapshot" */
	MESSAGE_EXITING,   /* the main thread waits until jitprof hangs up */
	MESSAGE_ERROR,
};

struct message {
	enum message_type type;
	uint64_t heap_size;
	uint64_t pause; /* in nanoseconds */
	GArray *ids;	/* of the sampled objects that have survived: sorted uint64_t */
	char *text;
};

/* The line must end with a NUL. Clear the message also after a failure. */
bool message_parse(const char *line, struct message *message);
void message_clear(struct message *message);

typedef struct message message_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(message_t, message_clear)
