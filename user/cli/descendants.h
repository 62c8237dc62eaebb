/* The processes that a started command has led to. jitprof adopts their orphans, to keep them in
 * sight. */
#pragma once

#include <sys/types.h>

#include "resolve/base/base.h"

/* Turns a status from waitpid into an exit status, as a shell does. */
int shell_status(int wait_status);

/* This comes before any thread or child is started, and may return in a new process. */
void descendants_adopt(void);

/* Returns false once the process has been reaped. */
bool is_descendant(uint32_t pid);

/* Reaps the children that have ended, up to the spared one. False if there is no child left. */
bool descendants_reap(pid_t spared);

/* Sends SIGTERM to all, and SIGKILL to those that outlast a grace period. SIGCHLD must be blocked.
 */
void descendants_end(void);
