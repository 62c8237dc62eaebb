/* What /proc/PID/cgroup says of a process. */
#pragma once

#include "resolve/base/base.h"

/* Returns the version 2 path, unless only a version 1 hierarchy knows the container. */
char *parse_cgroup(const char *text);

/* Returns the 64 hex digits that container engines put into cgroup paths, or NULL. */
char *container_id_in(const char *cgroup);
