/*
 * Watches the JVM's collections. Only one of the whole heap tells a promoted object from garbage,
 * and a JVM may go for hours without. So once the JVM has collected by itself, the agent asks for
 * such collections, where they are concurrent or short, and within a share of the time.
 */
#pragma once

#include "user/runtime/hotspot/jvmti/canaries.h"
#include "user/runtime/hotspot/jvmti/survivors.h"

struct collector {
	struct jni *jni;
	const struct agent_settings *settings;
	struct survivors *survivors;
	struct channel *channel;
	struct canaries canaries;

	struct handle *runtime;
	struct method_id *gc;
	struct method_id *total_memory;
	struct method_id *free_memory;

	uint32_t pauses_seen;
	bool has_collected;
	uint64_t looked_at;
	uint64_t full_at;	/* the start of the last full collection, or 0 */
	uint64_t may_ask_at;	/* CLOCK_MONOTONIC */
	uint64_t heap_used;	/* after the last collection */
	uint64_t pause_per_mib; /* of a full collection that stops the program */
};

void collector_on_pause(struct jvmti *jvmti);

/* Any thread may call this. */
bool collector_is_asking(void);

/* The first four members must be set. */
bool collector_init(struct collector *collector);
void collector_clear(struct collector *collector);

/* Sends the samples, collections and deaths since the last look. */
void collector_look(struct collector *collector);

/* Asks for a full collection if one is cheap and would tell something. The last is not put off. */
void collector_ask_if_due(struct collector *collector, bool is_last);

/* Has one made whatever it costs. False if that has not worked. */
bool collector_force(struct collector *collector, struct jvmti *jvmti);
