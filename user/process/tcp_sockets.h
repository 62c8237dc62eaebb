/*
 * A process's TCP sockets, from /proc. A child that was forked from a process with threads may call
 * these, since they use no lock but malloc's and stdio's.
 */
#pragma once

#include <netinet/in.h>

#include "resolve/base/base.h"

struct tcp_socket {
	uint64_t inode;		 /* 0 until the connection is accepted */
	struct in6_addr address; /* the local one; an IPv4 address is mapped */
	uint16_t port;
	uint16_t remote_port;
	bool is_listening;
};

/* Returns those that listen in the process's network namespace, whoever has them. */
struct tcp_socket *tcp_list_listening(int proc_fd, size_t *count);

/* `proc_fd` is the process's directory in /proc. */
bool process_has_socket(int proc_fd, uint64_t inode);

/* Tells whether the process has the other end of a connection within its network namespace. */
bool process_is_peer(int proc_fd, int socket_fd);

/* Takes a line of /proc/net/tcp or tcp6. */
bool tcp_parse_line(const char *line, struct tcp_socket *socket);
