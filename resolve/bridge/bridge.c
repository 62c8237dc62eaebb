#include "resolve/bridge/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "resolve/base/embed.h"

#define NAME "jitprof-bridge"
#define DEADLINE_CHECK_MS 100

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

EMBED(bridge_program, "", NAME);

struct bridge {
	pid_t keeper;
	int socket_fd;
	const _Atomic uint64_t *deadline;
	bool has_failed;
};

static void G_GNUC_NORETURN refuse(const char *reason)
{
	uint32_t size = (uint32_t)strlen(reason);

	send(STDIN_FILENO, &size, sizeof(size), 0);
	send(STDIN_FILENO, reason, size, 0);
	_exit(EXIT_FAILURE);
}

static void G_GNUC_NORETURN become_bridge(const char *service)
{
	size_t size = (uintptr_t)bridge_program_end - (uintptr_t)bridge_program;
	int fd = memfd_create(NAME, MFD_CLOEXEC | MFD_EXEC);

	/* The flag is new in Linux 6.3. */
	if (fd < 0 && errno == EINVAL)
		fd = memfd_create(NAME, MFD_CLOEXEC);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (fd >= 0 && write(fd, bridge_program, size) == (ssize_t)size)
		fexecve(fd, (char *[]){ NAME, (char *)service, NULL }, environ);
	refuse(errno == ENOENT ? "there is no glibc here to load it with"
			       : "jitprof may not run its loader from memory; see vm.memfd_noexec");
}

/*
 * A child that has called exec would pass for one of the command's orphans. So the bridge's parent
 * is this clone, which an ordinary wait does not see. As a fork of a process with threads, it takes
 * no lock and allocates nothing.
 */
static void G_GNUC_NORETURN keep_bridge(int socket_fd, const char *service)
{
	sigset_t signals;

	/* The last push comes after the signal that stops the agent, which may reach both. */
	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	dup2(socket_fd, STDIN_FILENO);
	fcntl(STDIN_FILENO, F_SETFD, 0);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	prctl(PR_SET_NAME, NAME);

	pid_t pid = _Fork();

	if (!pid)
		become_bridge(service);
	if (pid < 0)
		refuse("there is no room for another process");

	struct pollfd ends[] = { { .fd = STDIN_FILENO, .events = POLLRDHUP },
				 { .fd = pidfd_open(pid, 0), .events = POLLIN } };

	poll(ends, G_N_ELEMENTS(ends), -1);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	_exit(EXIT_SUCCESS);
}

static struct bridge *start(const char *service)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return NULL;

	autoclose int ours = sockets[0];
	autoclose int theirs = sockets[1];
	pid_t keeper = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);

	if (!keeper) {
		close(ours);
		keep_bridge(theirs, service);
	}
	if (keeper < 0)
		return NULL;
	return g_memdup2(&(struct bridge){ .keeper = keeper, .socket_fd = steal_fd(&ours) },
			 sizeof(struct bridge));
}

struct bridge *bridge_open(const char *service, GError **error)
{
	g_autoptr(bridge_t) bridge = start(service);

	if (!bridge) {
		fail(error, "%s", g_strerror(errno));
		return NULL;
	}

	g_autoptr(GString) refusal = bridge_read(bridge);

	if (!refusal->len && !bridge->has_failed)
		return g_steal_pointer(&bridge);
	fail(error, "%s", refusal->len ? refusal->str : "its loader failed");
	return NULL;
}

void bridge_close(struct bridge *bridge)
{
	shutdown(bridge->socket_fd, SHUT_RDWR);
	close(bridge->socket_fd);
	waitpid(bridge->keeper, NULL, __WCLONE);
	g_free(bridge);
}

void bridge_set_deadline(struct bridge *bridge, const _Atomic uint64_t *deadline)
{
	bridge->deadline = deadline;
}

/* The direction is POLLIN or POLLOUT. */
static void transfer(struct bridge *bridge, short direction, char *bytes, size_t size)
{
	struct pollfd end = { .fd = bridge->socket_fd, .events = direction };

	while (size && !bridge->has_failed) {
		if (poll(&end, 1, DEADLINE_CHECK_MS) <= 0) {
			bridge->has_failed =
				bridge->deadline && clock_now(CLOCK_MONOTONIC) > *bridge->deadline;
			continue;
		}

		ssize_t count = direction == POLLIN
					? recv(end.fd, bytes, size, 0)
					: send(end.fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);

		bridge->has_failed = count <= 0;
		bytes += MAX(count, 0);
		size -= (size_t)MAX(count, 0);
	}
}

void bridge_write(struct bridge *bridge, const void *bytes, size_t size)
{
	transfer(bridge, POLLOUT, (char *)&(uint32_t){ (uint32_t)size }, sizeof(uint32_t));
	transfer(bridge, POLLOUT, (char *)bytes, size);
}

void bridge_write_text(struct bridge *bridge, const char *text)
{
	bridge_write(bridge, text, text ? strlen(text) : 0);
}

GString *bridge_read(struct bridge *bridge)
{
	GString *field = g_string_new(NULL);
	uint32_t size = 0;

	transfer(bridge, POLLIN, (char *)&size, sizeof(size));
	if (size > MAX_BRIDGE_ANSWER_SIZE)
		bridge->has_failed = true;
	else
		transfer(bridge, POLLIN, g_string_set_size(field, size)->str, size);
	return bridge->has_failed ? g_string_truncate(field, 0) : field;
}

bool bridge_has_failed(const struct bridge *bridge)
{
	return bridge->has_failed;
}
