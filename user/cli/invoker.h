/* The user who ran sudo, on whose behalf commands run and files are written. */
#pragma once

#include <sys/types.h>

#include "resolve/base/base.h"

/* Returns false, and -1 for both ids, unless jitprof runs as root under sudo. */
bool find_invoker(uid_t *uid, gid_t *gid);

/* Takes on that user's ids, groups and home. True if there is none. */
bool become_invoker(void);
