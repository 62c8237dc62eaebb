/*
 * Has a JVM load a library, as jcmd would. That takes files in the JVM's /tmp for a moment. So a
 * process of its own does it, as the JVM's user, and removes them even if jitprof has been killed.
 */
#pragma once

#include <sys/types.h>

#include "resolve/base/base.h"

#define LOAD_TIME (10 * SECOND)

struct load_request {
	int root_fd;
	int pidfd;     /* its directory in /proc */
	int lock_fd;   /* of a file that any jitprof would lock for this JVM */
	int socket_fd; /* it will listen at the path that the library gets as its option */
	pid_t pid;
	uint32_t inner_pid;
	uid_t uid;
	gid_t gid;
	bool may_signal; /* SIGQUIT starts its attach listener, and does nothing else */
	const void *library;
	size_t library_size;
	const char *library_hash;
};

enum load_failure {
	LOAD_ANSWERED,
	LOAD_CANNOT_START,
	LOAD_CANNOT_BECOME_USER,
	LOAD_CANNOT_WRITE,
	LOAD_HAS_NO_DIRECTORY,
	LOAD_CANNOT_SIGNAL,
	LOAD_FOUND_ANOTHER_SOCKET,
	LOAD_TIMED_OUT,
};

struct load_result {
	enum load_failure failure;
	int number;	  /* errno */
	char answer[512]; /* the JVM's, with a NUL */
};

struct load_result load_library(const struct load_request *request);
