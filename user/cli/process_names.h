/* Finds running processes by what a user would call them, for -p NAME. */
#pragma once

#include "resolve/base/base.h"

/*
 * Adds the pids of the processes of each name, and says which they are. jitprof and the processes
 * that it was started through never count. Fails if a name has none.
 */
bool add_pids_of_names(GArray *pids, const GPtrArray *names, GError **error);
