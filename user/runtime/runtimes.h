/* Every runtime. runtime.c lists them in the order in which they are tried. */
#pragma once

#include "user/runtime/runtime.h"

extern const struct runtime bun_runtime;
extern const struct runtime cpython_runtime;
extern const struct runtime deno_runtime;
extern const struct runtime dotnet_runtime;
extern const struct runtime erlang_runtime;
extern const struct runtime go_runtime;
extern const struct runtime hotspot_runtime;
extern const struct runtime julia_runtime;
extern const struct runtime luajit_runtime;
extern const struct runtime mono_runtime;
extern const struct runtime php_runtime;
extern const struct runtime postgresql_runtime;
extern const struct runtime pypy_runtime;
extern const struct runtime ruby_runtime;
extern const struct runtime v8_runtime;
