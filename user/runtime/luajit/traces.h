/* A trace follows calls without making frames for them. */
#pragma once

#include "user/runtime/luajit/protos.h"

/*
 * Takes the copy of a trace's header. Returns true only if the trace is still there, and has code
 * of no other Lua function than the prototype.
 */
bool lua_trace_stays_in(struct process *process, uint64_t address, struct bytes trace,
			uint64_t proto);
