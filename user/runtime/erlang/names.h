/* Writes a function's name as its language does. */
#pragma once

#include "resolve/base/base.h"

/* Gives cart:total/2, as the emulator's own perf map has it. */
char *erlang_name(const char *module, const char *function, unsigned int arity);

/* Gives Cart.total/2, or NULL if the module is not one of Elixir's. */
char *elixir_name(const char *module, const char *function, unsigned int arity);
