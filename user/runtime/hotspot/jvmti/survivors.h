/* The sampled objects that no collection has freed yet. */
#pragma once

#include "user/runtime/hotspot/jvmti/channel.h"

struct survivor {
	uint64_t id;
	struct handle *object; /* a weak reference */
	uintptr_t address;
	uint64_t born_at;
	uint64_t alive_at; /* or 0 */
	uint32_t node;	   /* in the walk's graph, or 0 */
};

struct survivors {
	size_t count;
	struct survivor all[AGENT_MAX_OBJECTS];
};

/* Sends on what the sampler has queued, and follows those objects. */
void survivors_take_samples(struct survivors *survivors, struct jni *jni, struct channel *channel);

/*
 * Sends a collection, and the deaths since the last. With `copied_since`, the collector is one that
 * works in pauses, and an object that it has moved was alive at that time.
 */
void survivors_sweep(struct survivors *survivors, struct jni *jni, struct channel *channel,
		     struct collection_message collection, uint64_t copied_since);

/* Sends its death. The last survivor takes its place. */
void survivors_bury(struct survivors *survivors, struct jni *jni, struct channel *channel,
		    size_t index);

void survivors_clear(struct survivors *survivors, struct jni *jni);
