#include "user/cli/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/cli/descendants.h"
#include "user/cli/invoker.h"
#include "user/cli/messages.h"

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127
#define INTERRUPTION_GRACE_MS 2000

static void G_GNUC_NORETURN run_when_released(int socket_fd, char *const *arguments,
					      bool stdout_to_stderr, const struct invoker *invoker)
{
	char signal_byte;

	if (read(socket_fd, &signal_byte, 1) != 1)
		_exit(EXIT_FAILURE);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!invoker || become_invoker(invoker))
		execvp(arguments[0], arguments);

	int number = errno;

	send(socket_fd, &number, sizeof(number), MSG_NOSIGNAL);
	_exit(number == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

bool child_prepare(struct child *child, char *const *arguments, char **extra_environment,
		   bool stdout_to_stderr, GError **error)
{
	g_autoptr(invoker_t) invoker = invoker_look_up();
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) ||
	    (child->pid = fork()) < 0)
		return fail(error, "cannot start %s: %s", arguments[0], g_strerror(errno));
	close(sockets[child->pid ? 1 : 0]);
	for (; !child->pid && extra_environment && *extra_environment; extra_environment++)
		putenv(*extra_environment);
	if (!child->pid)
		run_when_released(sockets[1], arguments, stdout_to_stderr, invoker);
	/* If SIGCHLD were ignored, the exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	/* Ctrl-\ is meant for the command, and a JVM answers it with a thread dump. */
	signal(SIGQUIT, SIG_IGN);
	child->socket_fd = sockets[0];
	child->name = arguments[0];
	return true;
}

bool child_release(struct child *child, int *status, GError **error)
{
	autoclose int socket_fd = steal_fd(&child->socket_fd);
	int number;

	/* A successful exec closes the other end. */
	send(socket_fd, "", 1, MSG_NOSIGNAL);
	if (recv(socket_fd, &number, sizeof(number), MSG_WAITALL) != sizeof(number))
		return true;
	waitpid(child->pid, status, 0);
	*status = shell_status(*status);
	return fail(error, "cannot run %s: %s%s", child->name, g_strerror(number),
		    number == ENOENT ? "; give its full path, since sudo resets PATH" : "");
}

static void await_exit(const struct child *child, int milliseconds)
{
	autoclose int pid_fd = pidfd_open(child->pid, 0);

	poll(&(struct pollfd){ .fd = pid_fd, .events = POLLIN }, 1, milliseconds);
}

int child_end(struct child *child, enum interruption interruption)
{
	int status;

	/* The terminal has interrupted the command too, and SIGTERM would cut its handler short. */
	if (interruption == INTERRUPTED_BY_TERMINAL && getpgid(child->pid) == getpgrp())
		await_exit(child, INTERRUPTION_GRACE_MS);
	if (interruption != NOT_INTERRUPTED ||
	    waitpid(child->pid, &status, WNOHANG) != child->pid) {
		descendants_end();
		return EXIT_SUCCESS;
	}
	if (WIFSIGNALED(status))
		say("%s died of signal %d (%s)", child->name, WTERMSIG(status),
		    g_strsignal(WTERMSIG(status)));
	return shell_status(status);
}
