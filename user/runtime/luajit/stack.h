/* Tells which Lua frames each native frame of the interpreter runs, in one sample. */
#pragma once

#include "user/runtime/luajit/frames.h"

struct lua_stack {
	const struct lua_build *build;
	struct copies copies;
	GHashTable *threads;
};

struct lua_group {
	uint64_t cframe;
	uint64_t globals; /* the thread's table of them */
	bool is_read;
	bool is_cut; /* Its outer frames were not copied. */
	bool is_in_trace;
	uint64_t trace; /* or 0 if it is not known which */
	/* These start with the leaf. Those of the thread's outer groups follow them. */
	const struct lua_frame *frames;
	size_t count;
	size_t count_with_callers;
};

struct lua_stack lua_stack_open(const struct lua_build *build, const struct snapshot *snapshot);
void lua_stack_clear(struct lua_stack *stack);

/* Tells whether the global state was copied while it ran a trace. */
bool lua_stack_is_in_trace(const struct lua_stack *stack, uint64_t global);

/*
 * Is called for each frame of the interpreter or of a trace, from the leaf. Returns false if the
 * frame's thread was not copied.
 */
bool lua_stack_next_group(struct lua_stack *stack, const struct cursor *cursor, uint64_t global,
			  struct lua_group *group);
