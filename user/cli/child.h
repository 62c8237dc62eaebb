/* The command that jitprof starts. */
#pragma once

#include <sys/types.h>

#include "resolve/base.h"

struct child {
	pid_t pid;
	int socket_fd;
	const char *name;
};

/* Forks a child that waits. If jitprof ends first, the command is never run. */
bool child_prepare(struct child *child, char *const *arguments, char **extra_environment,
		   bool stdout_to_stderr, GError **error);

/* Lets it run the command. On failure *status is what a shell would exit with. */
bool child_release(struct child *child, int *status, GError **error);

/* Sends SIGTERM unless it has ended, and SIGKILL if that does not help. True if it had ended. */
bool child_end(struct child *child, int *status);
