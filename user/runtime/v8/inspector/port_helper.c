/* The helper is forked from a process with threads, so it uses none of GLib's containers. */
#include "user/runtime/v8/inspector/port_helper.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/process/file_server.h"
#include "user/runtime/v8/inspector/port_client.h"
#include "user/runtime/v8/inspector/scripts.h"

#define ANSWER_TIME_MS 20000
#define WORKER_TIME_MS 15000
#define QUICK_TIME (2 * SECOND)
#define SLOW_INTERVAL_MS 50
/* Until then, a new port with another number is more likely one of the program's own. */
#define OTHER_PORT_DELAY (250 * MILLISECOND)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* The helper's exit status. */
enum outcome {
	OUTCOME_DONE,
	OUTCOME_NO_NETWORK,
	OUTCOME_IN_CALL,
	OUTCOME_NO_SIGNAL,
	OUTCOME_NO_PORT,
	OUTCOME_NOT_INSPECTOR,
	OUTCOME_LEFT_OPEN,
	OUTCOME_NO_WORKER,
	OUTCOME_COUNT,
};

static const char *const explanations[OUTCOME_COUNT] = {
	[OUTCOME_NO_NETWORK] =
		"the loopback interface of its network cannot be used; that takes CAP_SYS_ADMIN, and the interface must be up",
	[OUTCOME_IN_CALL] = IN_CALL_TEXT,
	[OUTCOME_NO_SIGNAL] = "it may not be signalled; run with sudo",
	[OUTCOME_NO_PORT] =
		"it opened no inspector port; its standard error may say why, or it has one open that its options do not name",
	[OUTCOME_NOT_INSPECTOR] =
		"its inspector's port is open, but did not answer as an inspector",
	[OUTCOME_LEFT_OPEN] =
		"it opened a port that did not answer as an inspector, AND THAT PORT MAY STILL BE OPEN; see its standard error",
	[OUTCOME_NO_WORKER] = "the thread that follows its heap did not start",
};

static bool has_input(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds) > 0;
}

static bool enter_network(const struct port_plan *plan)
{
	autoclose int theirs = openat(plan->proc_fd, "ns/net", O_RDONLY | O_CLOEXEC);
	autoclose int ours = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	return is_same_file(ours, theirs) || !setns(theirs, CLONE_NEWNET);
}

/* The trial connection shows that the interface is up, without which no port could be closed. */
static int listen_for_worker(uint16_t *port)
{
	autoclose int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	autoclose int trial = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in name = { .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *any = (struct sockaddr *)&name;
	socklen_t size = sizeof(name);

	if (fd < 0 || trial < 0 || bind(fd, any, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, any, &size) || connect(trial, any, size))
		return -1;
	close(accept(fd, NULL, NULL));
	*port = ntohs(name.sin_port);
	return steal_fd(&fd);
}

static uint64_t hex_after(int directory_fd, const char *name, const char *label)
{
	autoclose int fd = openat(directory_fd, name, O_RDONLY | O_CLOEXEC);
	char text[4 * KIB] = "";
	const char *found =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

/* The signal's handler wakes the event loop through an eventfd, which a blocked program leaves
 * unread. */
static bool may_yet_open(const struct port_plan *plan)
{
	int fd = openat(plan->proc_fd, "fdinfo", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(DIR) directory = fd < 0 ? NULL : fdopendir(fd);

	if (hex_after(plan->proc_fd, "status", "\nShdPnd:") >> (SIGUSR1 - 1) & 1)
		return true;
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (hex_after(fd, entry->d_name, "\neventfd-count:"))
			return true;
	}
	return false;
}

/* Node's handler does not restart system calls, and libuv itself retries only some. */
bool main_thread_is_calm(int proc_fd)
{
	autoclose int fd = openat(proc_fd, "syscall", O_RDONLY | O_CLOEXEC);
	char text[16] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	if (!g_ascii_isdigit(*text))
		return true;

	long call = strtol(text, NULL, 10);

#ifdef SYS_epoll_wait
	if (call == SYS_epoll_wait)
		return true;
#endif
	return call == SYS_epoll_pwait || call == SYS_futex || call == SYS_restart_syscall;
}

static bool is_among(const struct tcp_socket *sockets, size_t count, uint64_t inode)
{
	for (size_t i = 0; i < count; i++) {
		if (sockets[i].inode == inode)
			return true;
	}
	return false;
}

struct search {
	struct tcp_socket *passed; /* sockets that are known not to be the inspector's */
	size_t count;
	bool has_found_port;
};

static int try_new_ports(const struct port_plan *plan, struct search *search, bool takes_any)
{
	size_t count;
	g_autofree struct tcp_socket *sockets = tcp_list_listening(plan->proc_fd, &count);

	for (const struct tcp_socket *socket = sockets; count--; socket++) {
		if ((socket->port != plan->port && !takes_any) ||
		    is_among(search->passed, search->count, socket->inode))
			continue;
		search->passed = g_renew(struct tcp_socket, search->passed, search->count + 1);
		search->passed[search->count++] = *socket;
		if (!process_has_socket(plan->proc_fd, socket->inode))
			continue;

		int fd = inspector_connect(plan->proc_fd, socket);

		if (fd >= 0)
			return fd;
		search->has_found_port |= process_has_socket(plan->proc_fd, socket->inode);
	}
	return -1;
}

/* A blocked program opens the port when it runs again, so this waits for as long as that takes. */
static enum outcome await_inspector(const struct port_plan *plan, int *fd)
{
	struct search search = {
		.passed = g_memdup2(plan->earlier, plan->earlier_count * sizeof(*plan->earlier)),
		.count = plan->earlier_count,
	};
	uint64_t start = clock_now(CLOCK_MONOTONIC);
	uint64_t checked_at = start;
	bool is_last_round = false;

	for (uint64_t now = start;; now = clock_now(CLOCK_MONOTONIC)) {
		*fd = try_new_ports(plan, &search, !plan->port || now - start > OTHER_PORT_DELAY);
		if (*fd >= 0 ||
		    has_input(plan->pid_fd, now - start < QUICK_TIME ? 1 : SLOW_INTERVAL_MS))
			break;
		if (now - checked_at < QUICK_TIME)
			continue;
		if (is_last_round)
			break;
		is_last_round = search.has_found_port || !may_yet_open(plan);
		checked_at = now;
	}
	g_free(search.passed);
	if (*fd >= 0)
		return OUTCOME_DONE;
	return search.has_found_port ? OUTCOME_LEFT_OPEN : OUTCOME_NO_PORT;
}

static enum outcome open_inspector(const struct port_plan *plan, int *fd)
{
	if (!main_thread_is_calm(plan->proc_fd))
		return OUTCOME_IN_CALL;
	if (pidfd_send_signal(plan->pid_fd, SIGUSR1, NULL, 0))
		return OUTCOME_NO_SIGNAL;
	return await_inspector(plan, fd);
}

static enum outcome hand_over_worker(const struct port_plan *plan, int listener, int parent_fd)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + WORKER_TIME_MS * MILLISECOND;
	struct pollfd inputs[] = { { .fd = listener, .events = POLLIN },
				   { .fd = parent_fd, .events = POLLIN },
				   { .fd = plan->pid_fd, .events = POLLIN } };

	while (clock_now(CLOCK_MONOTONIC) < deadline &&
	       poll(inputs, G_N_ELEMENTS(inputs), WORKER_TIME_MS) > 0 && inputs[0].revents) {
		autoclose int fd = accept(listener, NULL, NULL);

		if (fd >= 0 && process_is_peer(plan->proc_fd, fd) &&
		    file_server_send(parent_fd, fd))
			return OUTCOME_DONE;
	}
	return OUTCOME_NO_WORKER;
}

static enum outcome help(const struct port_plan *plan, int parent_fd)
{
	uint16_t port = 0;
	autoclose int listener = enter_network(plan) ? listen_for_worker(&port) : -1;
	autoclose int fd = -1;

	if (listener < 0)
		return OUTCOME_NO_NETWORK;

	g_autofree char *start = script_for_start(NULL, port, plan->secret);
	g_autofree char *closing = script_for_closing_port();
	enum outcome outcome = plan->open_port ? OUTCOME_DONE : open_inspector(plan, &fd);

	if (outcome != OUTCOME_DONE)
		return outcome;
	if (plan->open_port)
		fd = inspector_connect(plan->proc_fd, plan->open_port);
	if (fd < 0)
		return OUTCOME_NOT_INSPECTOR;

	/* One request does both, as none can follow once the port is closed. */
	g_autofree char *script =
		g_strdup_printf("try { %s } finally { %s }", plan->open_port ? "" : closing,
				has_input(parent_fd, 0) ? "" : start);

	if (!inspector_evaluate(fd, script))
		return plan->open_port ? OUTCOME_NOT_INSPECTOR : OUTCOME_LEFT_OPEN;
	/* The answer, or the end of the connection, shows that the script has begun. */
	has_input(fd, -1);
	close_fd(&fd);
	return hand_over_worker(plan, listener, parent_fd);
}

/* Neither Ctrl-C nor the end of jitprof's terminal stops it, and it keeps nothing of jitprof's
 * open. */
static void G_GNUC_NORETURN run_helper(struct port_plan plan, int parent_fd)
{
	int *kept[] = { &parent_fd, &plan.pid_fd, &plan.proc_fd };
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	setsid();
	prctl(PR_SET_NAME, "jitprof-attach");
	for (int i = 0; i < (int)G_N_ELEMENTS(kept); i++)
		*kept[i] = dup2(*kept[i], i);
	close_range(G_N_ELEMENTS(kept), ~0U, 0);
	_exit(chdir("/") ? OUTCOME_NO_NETWORK : (int)help(&plan, parent_fd));
}

int port_helper_run(const struct port_plan *plan, GError **error)
{
	int sockets[2] = { -1, -1 };
	int status = 0;
	int fd;
	pid_t helper = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ? -1 : fork();
	autoclose int ours = sockets[0];

	if (!helper)
		run_helper(*plan, sockets[1]);
	close_fd(&sockets[1]);
	if (helper < 0) {
		fail(error, "there is no room for a helper process");
		return -1;
	}
	if (!has_input(ours, ANSWER_TIME_MS)) {
		fail(error,
		     "its main thread is blocked; a helper, pid %d, stays to close the inspector's port if that opens later",
		     helper);
		return -1;
	}
	file_server_receive(ours, &fd);
	waitpid(helper, &status, 0);
	if (fd < 0)
		fail(error, "%s",
		     WIFEXITED(status) && WEXITSTATUS(status) && WEXITSTATUS(status) < OUTCOME_COUNT
			     ? explanations[WEXITSTATUS(status)]
			     : "the helper was killed, so the inspector's port may still be open");
	return fd;
}
