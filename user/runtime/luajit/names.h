/*
 * A Lua function has no name of its own. LuaJIT's tracebacks guess one from the call, which is
 * another function's after a tail call. These names are instead those under which it is defined, or
 * under which a table or an upvalue holds it.
 */
#pragma once

#include "user/runtime/luajit/stack.h"

struct lua_names;

struct lua_names *lua_names_new(struct process *process);
void lua_names_free(struct lua_names *names);
void lua_names_clear(struct lua_names *names);

uint64_t lua_function_identity(const struct lua_frame *frame);

/* Names a frame of the group, or returns NULL. The result lasts until the next call. */
const char *lua_names_find(struct lua_names *names, const struct lua_group *group, size_t index,
			   uint64_t time);
