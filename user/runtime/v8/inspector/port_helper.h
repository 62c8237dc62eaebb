/*
 * A process that starts the worker in a running Node, and closes the inspector's port again if it
 * had to have it opened. It finishes that even if jitprof is killed meanwhile.
 */
#pragma once

#include "user/process/tcp_sockets.h"

#define IN_CALL_TEXT                                                                               \
	"its main thread waits in a call such as readSync, which a signal would make fail"

struct port_plan {
	int pid_fd;
	int proc_fd;
	uint16_t port;			    /* that the inspector is expected on, or 0 for any */
	const struct tcp_socket *open_port; /* the user's, or NULL to send SIGUSR1 */
	const struct tcp_socket *earlier;   /* all that listened before */
	size_t earlier_count;
	const char *secret;
};

/* Tells whether a signal at this moment would make no system call fail. */
bool main_thread_is_calm(int proc_fd);

/* Returns the worker's connection, or -1. It waits for some seconds at most. */
int port_helper_run(const struct port_plan *plan, GError **error);
