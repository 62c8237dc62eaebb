/*
 * JVMTI does not say what a collection has covered, so the agent lets go of objects of its own and
 * sees which are freed. A new one shows any collection. An old one shows a collection of the whole
 * heap that began after it was let go.
 */
#pragma once

#include "user/runtime/hotspot/jvmti/base.h"

#define KEPT_CANARIES 256
#define RELEASED_CANARIES 256

struct kept_canary {
	struct handle *object;
	uintptr_t address;
	uint32_t age; /* in collections */
};

struct released_canary {
	struct handle *object;
	uint64_t time;
};

struct canaries {
	struct jni *jni;
	enum collector_kind collector;
	struct handle *class;
	struct handle *young;
	struct kept_canary kept[KEPT_CANARIES]; /* a ring, in which they wait to grow old */
	size_t next_kept;
	struct released_canary released[RELEASED_CANARIES]; /* the earliest first */
	size_t released_count;
};

bool canaries_init(struct canaries *canaries, struct jni *jni, enum collector_kind collector);
void canaries_clear(struct canaries *canaries);

/* Lets go of an old one, if it is time to. */
void canaries_release(struct canaries *canaries);

/* Whether a collection has freed new objects since the last call. `pauses` is their count since. */
bool canaries_check_young(struct canaries *canaries, uint32_t pauses);

/* Gives the latest time at which an old one was let go that has now been freed, or 0. */
uint64_t canaries_check_old(struct canaries *canaries);

/* Whether an old one that was let go before this time is still there. */
bool canaries_have_survived(const struct canaries *canaries, uint64_t time);
