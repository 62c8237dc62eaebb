/*
 * A process that makes the system calls that can hang on a target's file system. A thread would
 * not do: no signal ends a request that a FUSE daemon has taken, so jitprof could never exit.
 */
#pragma once

#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "resolve/base/base.h"

#define FILE_SERVER_MAX_READ (256 * KIB)

enum file_operation {
	FILE_LOOK_UP, /* of `path` under the descriptor, by `how`; the answer has a descriptor */
	FILE_STATFS,
	FILE_STAT,
	FILE_READ,	  /* of the file that an O_PATH descriptor pins */
	FILE_READ_MEMORY, /* of an open /proc/PID/mem */
};

struct file_request {
	enum file_operation operation;
	uint64_t offset;
	uint64_t size;
	struct open_how how;
};

/* Shared with the server. */
struct file_exchange {
	struct file_request request;
	int64_t result; /* or a negated errno */
	union {
		char path[PATH_MAX];
		struct statfs file_system;
		struct stat status;
		uint8_t bytes[FILE_SERVER_MAX_READ];
	};
};

struct file_server {
	pid_t pid;
	int socket_fd;
	struct file_exchange *exchange;
};

/* Returns false with errno set on failure. */
bool file_server_start(struct file_server *server);

/* The server must have hung up. */
void file_server_clear(struct file_server *server);

/* A request and an answer are each one byte, with a descriptor unless that is -1. */
bool file_server_send(int socket_fd, int fd);

/* Returns false once the other end has hung up. *fd gets -1 if no descriptor came. */
bool file_server_receive(int socket_fd, int *fd);
