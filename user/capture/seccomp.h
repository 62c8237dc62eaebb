/* Whether a seccomp filter, as of a container or a systemd unit, stands in the way. */
#pragma once

#include "resolve/base/base.h"

/* Fails with the system call that is blocked. */
bool check_seccomp(GError **error);
