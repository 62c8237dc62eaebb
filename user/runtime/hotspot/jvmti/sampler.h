/*
 * Describes the allocations that the JVM samples. That happens on the program's own threads, which
 * take no lock and never wait for jitprof: they only add to a list that the agent's thread empties.
 */
#pragma once

#include "user/runtime/hotspot/jvmti/base.h"

struct queued_message {
	struct queued_message *next;
	struct handle *object; /* of a birth: a weak reference, which the taker owns */
	uintptr_t address;
	struct message_header header;
	char body[];
};

void sampler_on_allocation(struct jvmti *jvmti, struct jni *jni, struct handle *thread,
			   struct handle *object, struct handle *class, int64_t size);

/* What the calling thread allocates is left out. */
bool sampler_start(struct jvmti *jvmti, struct jni *jni, const struct agent_settings *settings);

/* The rate falls as the table of followed objects fills up, so that it never gets full. */
void sampler_pace(size_t followed);

/* Gives a list for free(), the oldest first. */
struct queued_message *sampler_take(void);
uint64_t sampler_take_losses(void);

/* Returns once no thread is in the middle of a sample. It may be called twice. */
void sampler_stop(struct jvmti *jvmti);
