/* Walks the stack of one Lua thread, which is a coroutine or the main one, through the copies. */
#pragma once

#include "user/runtime/luajit/protos.h"

struct lua_frame {
	uint64_t function;
	uint8_t kind;		/* LUA_FUNCTION_KIND */
	struct lua_proto proto; /* of a function in Lua */
	uint64_t pc;		/* or 0 */
	bool ends_group;	/* It was called from C, so its caller has another cframe. */
};

enum lua_walk {
	LUA_WALK_WRONG, /* The base was no frame's. */
	LUA_WALK_CUT,
	LUA_WALK_WHOLE,
};

/* Replaces the frames, which start with the leaf. That one gets no pc. */
enum lua_walk lua_walk_frames(const struct copies *copies, struct bytes thread, uint64_t base,
			      GArray *frames);

/* Returns the base of the caller that the link leads to, or 0. */
uint64_t lua_callers_base(const struct copies *copies, uint64_t base, uint64_t link);
