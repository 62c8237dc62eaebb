/* Plans what BPF copies of the Lua stacks that a thread is running. */
#pragma once

#include "user/runtime/interpreter/plan.h"
#include "user/runtime/luajit/layout.h"

#define LUA_MAX_GLOBALS 8

/* Only the interpreter and traces have the global state in a register, so C code needs these. */
struct lua_globals {
	size_t count;
	uint64_t addresses[LUA_MAX_GLOBALS]; /* the oldest first */
};

void lua_globals_add(struct lua_globals *globals, uint64_t address);

/* With `is_learning`, a thread that waits outside the known states is sampled again. */
void lua_plan_reads(struct plan_builder *plan, const struct lua_build *build, uint64_t load_bias,
		    const struct lua_globals *globals, bool is_learning);
