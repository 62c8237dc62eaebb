/* The last resort for a recording whose outputs could not be written. */
#pragma once

#include "resolve/base/base.h"

/* Saves a pprof as a new file that only the invoker can read. Gives its path, or NULL. */
char *rescue_pprof(const GString *contents, GError **error);
