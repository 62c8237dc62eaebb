/* The command that jitprof starts. */
#pragma once

#include <sys/types.h>

#include "resolve/base/base.h"

struct child {
	pid_t pid;
	int socket_fd;
	const char *name;
};

enum interruption {
	NOT_INTERRUPTED,
	INTERRUPTED_BY_PROCESS,
	INTERRUPTED_BY_TERMINAL,
};

/* Forks a child that waits. If jitprof ends first, the command is never run. */
bool child_prepare(struct child *child, char *const *arguments, char **extra_environment,
		   bool stdout_to_stderr, GError **error);

/* Lets it run the command. On failure *status is what a shell would exit with. */
bool child_release(struct child *child, int *status, GError **error);

/*
 * Gives the status of a command that has ended by itself, says if a signal killed it, and leaves
 * its descendants alone. Otherwise ends them all and gives 0: to be stopped with the recording is
 * no failure.
 */
int child_end(struct child *child, enum interruption interruption);
