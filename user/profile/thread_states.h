/* A thread's state tells what it was doing, in a profile of wall time. */
#pragma once

#include "user/profile/profile.h"

#define STATE_COUNT 4
#define ALL_STATES ((1U << STATE_COUNT) - 1)

/* A set of states has a bit for each of these. */
extern const char *const state_names[STATE_COUNT];

/* The set that a name on the command line stands for, or 0. */
unsigned int states_named(const char *name);

/* STATE_COUNT if the thread has none that is known. */
unsigned int state_of_thread(const struct thread *thread);

/* Tells whether it waited for something other than a CPU. */
bool thread_is_blocked(const struct thread *thread);

bool profile_has_states(const struct profile *profile);

/* Drops the other samples. Fails for a profile that has samples but no states. */
bool profile_keep_states(struct profile *profile, unsigned int states, GError **error);
