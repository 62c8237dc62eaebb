/* Gives Lua frames their names, lines and tiers. */
#pragma once

#include "user/runtime/luajit/stack.h"
#include "user/unwind/frame.h"

struct lua_sites;

struct lua_sites *lua_sites_new(struct process *process);
void lua_sites_free(struct lua_sites *sites);

/* These two free sites, so call them only between samples. */
void lua_sites_clear(struct lua_sites *sites);
void lua_sites_trim(struct lua_sites *sites);

/* Gives a leaf the code of the trace that a perf map lists, so that --asm can show it. */
void lua_sites_keep_code(struct lua_sites *sites, const struct frame *listed, struct frame *leaf);

/* Returns NULL for a function in C that has no name in Lua. Its native frames stand for it. */
const struct inline_chain *lua_site_of(struct lua_sites *sites, const struct copies *copies,
				       const struct lua_group *group, size_t index, uint64_t time);
