/* The last stack of each of a few threads, whose outer part their next samples may share. */
#pragma once

#include "user/unwind/trail.h"

#define LAST_STACKS 16

struct last_stack {
	struct trail *trail;
	GArray *stacks; /* the profile's stack id at each of its frames, from the root */
};

struct last_stacks {
	struct last_stack by_thread[LAST_STACKS];
};

/* It may have been another thread's. */
struct last_stack *last_stacks_get(struct last_stacks *all, uint32_t tid);

/* For when the profile is replaced. New trails each time would touch ever more of the heap. */
void last_stacks_forget(struct last_stacks *all);
void last_stacks_clear(struct last_stacks *all);
