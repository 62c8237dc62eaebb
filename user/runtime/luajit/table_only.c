/* LuaJIT, on a processor that has no folder here. */
#include "user/runtime/luajit/layout.h"
#include "user/runtime/runtime.h"

const struct runtime luajit_runtime = {
	.name = LUAJIT_NAME,
	.marker = "luaJIT_setmode",
	.naming_switch =
		"on this processor only a perf map names LuaJIT's traces, which it writes if it is built with -DLUAJIT_USE_PERFTOOLS",
};
