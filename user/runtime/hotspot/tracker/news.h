/* Reads the agent's messages into a heap feed. The JVM can have written anything. */
#pragma once

#include "user/runtime/heap_tracker.h"
#include "user/runtime/hotspot/jvmti/protocol.h"

struct agent_news {
	GByteArray *unread;
	GHashTable *methods; /* by id */
	size_t methods_size;
	GStringChunk *names;
	struct inline_chain *unread_frame;
	GArray *steps;
	uint64_t started_at; /* CLOCK_REALTIME */
	uint64_t followed;
	uint64_t held;
	uint64_t freed_by; /* the end of the last collection */
	/* It turns a thread's id in the JVM's PID namespace into jitprof's, or 0. */
	uint32_t (*outer_tid)(void *context, uint32_t tid);
	void *context;

	uint32_t jdk; /* or 0 */
	uint64_t collections;
	uint64_t last_full_at; /* its end, or 0 */
	uint64_t asked_collections;
	uint64_t asked_time;
	struct walk_message walk;
	bool has_walk;
	bool has_ended;
};

void agent_news_init(struct agent_news *news);
void agent_news_clear(struct agent_news *news);

/* A message may be cut anywhere. False if the agent cannot have sent this. */
bool agent_news_take(struct agent_news *news, struct heap_feed *feed, const void *bytes,
		     size_t size);
