/* LuaJIT is named from its perf map. */
#include "user/runtime/runtime.h"

const struct runtime luajit_runtime = {
	.name = "luajit",
	.marker = "luaJIT_setmode",
	.naming_switch = "LuaJIT names its traces only if it is built with -DLUAJIT_USE_PERFTOOLS",
};
