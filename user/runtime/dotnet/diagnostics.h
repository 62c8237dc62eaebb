/* Asks .NET over its diagnostics socket to start its perf map. */
#pragma once

#include "user/runtime/dotnet/clr.h"

/* Returns false, and sets no error, if it is too early to ask. */
bool clr_ask_for_table(void *state, GError **error);
