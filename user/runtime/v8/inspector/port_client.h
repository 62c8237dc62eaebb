/* Has a Node run scripts, through its inspector's port. The port helper may call these. */
#pragma once

#include "user/process/tcp_sockets.h"

#define TARGET_ID_SIZE 37

/*
 * Returns a WebSocket to the inspector that listens there, or -1. Nothing is sent on a connection
 * before the process, whose directory in /proc is given, is seen to have its other end.
 */
int inspector_connect(int proc_fd, const struct tcp_socket *listener);

bool inspector_evaluate(int fd, const char *script);

/* Finds the UUID in the answer to GET /json/list. */
bool inspector_find_target(const char *answer, char id[TARGET_ID_SIZE]);
