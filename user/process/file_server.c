/* The server is forked from a process with threads, so it takes no lock and allocates nothing. */
#include "user/process/file_server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_OPEN_FILES 256
/* Opening a FUSE file drops its cached pages, but an open file keeps its mount busy. */
#define IDLE_TIME (30 * SECOND)

struct open_file {
	uint64_t inode;
	uint64_t used_at; /* 0 for a free place */
	int fd;
};

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

bool file_server_send(int socket_fd, int fd)
{
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ .iov_base = "", .iov_len = 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket_fd, &message, MSG_NOSIGNAL) == 1;
}

bool file_server_receive(int socket_fd, int *fd)
{
	union descriptor_message control = { 0 };
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ .iov_base = &byte, .iov_len = 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	*fd = -1;
	if (TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC)) != 1)
		return false;
	if (message.msg_controllen >= CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return true;
}

/* One server reads from one file system, so the inode tells its files apart. */
static int open_for_reading(struct open_file *files, int path_fd)
{
	struct open_file *oldest = files;
	struct statx status;
	char path[32];

	if (statx(path_fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status))
		return -1;
	for (struct open_file *file = files; file < files + MAX_OPEN_FILES; file++) {
		if (file->used_at && file->inode == status.stx_ino) {
			file->used_at = clock_now(CLOCK_MONOTONIC);
			return file->fd;
		}
		if (file->used_at < oldest->used_at)
			oldest = file;
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);

	int fd = open(path, O_RDONLY | O_NONBLOCK);

	if (fd < 0)
		return -1;
	if (oldest->used_at)
		close(oldest->fd);
	*oldest = (struct open_file){ .inode = status.stx_ino,
				      .used_at = clock_now(CLOCK_MONOTONIC),
				      .fd = fd };
	return fd;
}

/* Returns true if any file is left open. */
static bool close_idle_files(struct open_file *files)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	bool has_files = false;

	for (struct open_file *file = files; file < files + MAX_OPEN_FILES; file++) {
		if (file->used_at && now - file->used_at >= IDLE_TIME) {
			close(file->fd);
			file->used_at = 0;
		}
		has_files |= file->used_at != 0;
	}
	return has_files;
}

static int64_t perform(struct file_exchange *exchange, struct open_file *files, int fd)
{
	const struct file_request *request = &exchange->request;

	switch (request->operation) {
	case FILE_LOOK_UP:
		return syscall(SYS_openat2, fd, exchange->path, &request->how,
			       sizeof(request->how));
	case FILE_STATFS:
		return fstatfs(fd, &exchange->file_system);
	case FILE_STAT:
		return fstat(fd, &exchange->status);
	case FILE_READ:
		fd = open_for_reading(files, fd);
		break;
	case FILE_READ_MEMORY:
		break;
	}
	return fd < 0 ? -1 : pread(fd, exchange->bytes, request->size, (off_t)request->offset);
}

static bool answer(int socket_fd, struct file_exchange *exchange, struct open_file *files)
{
	autoclose int fd = -1;

	if (!file_server_receive(socket_fd, &fd))
		return false;

	int64_t result = perform(exchange, files, fd);
	autoclose int found = exchange->request.operation == FILE_LOOK_UP ? (int)result : -1;

	exchange->result = result < 0 ? -errno : result;
	close_fd(&fd);
	return file_server_send(socket_fd, found);
}

/* A server that is stuck must keep no pipe, lock, BPF program or directory of jitprof's. */
static void G_GNUC_NORETURN serve(int socket_fd, struct file_exchange *exchange)
{
	struct open_file files[MAX_OPEN_FILES] = { 0 };
	struct pollfd requests = { .fd = dup2(socket_fd, STDIN_FILENO), .events = POLLIN };
	bool has_files = false;
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	prctl(PR_SET_NAME, "jitprof-files");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (chdir("/"))
		_exit(EXIT_FAILURE);
	for (;;) {
		bool had_files = has_files;
		int ready = poll(&requests, 1, has_files ? (int)(IDLE_TIME / MILLISECOND) : -1);

		if (ready > 0 && !answer(requests.fd, exchange, files))
			_exit(EXIT_SUCCESS);
		has_files = close_idle_files(files);
		if (had_files && !has_files)
			_exit(EXIT_SUCCESS);
	}
}

bool file_server_start(struct file_server *server)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return false;

	autoclose int ours = sockets[0];
	autoclose int theirs = sockets[1];

	server->exchange = mmap(NULL, sizeof(*server->exchange), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (server->exchange == MAP_FAILED)
		return false;
	/* With no exit signal, it is not among the children that an ordinary wait sees. */
	server->pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!server->pid)
		serve(theirs, server->exchange);
	if (server->pid < 0) {
		munmap(server->exchange, sizeof(*server->exchange));
		return false;
	}
	server->socket_fd = steal_fd(&ours);
	return true;
}

void file_server_clear(struct file_server *server)
{
	close_fd(&server->socket_fd);
	munmap(server->exchange, sizeof(*server->exchange));
	waitpid(server->pid, NULL, __WCLONE);
}
