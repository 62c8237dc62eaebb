/* What differs between builds of LuaJIT. Forks share a version, so it is read from the code. */
#pragma once

#include "user/process/mapped_file.h"
#include "user/runtime/luajit/layout.h"

struct lua_build lua_examine(struct mapped_file *file);
