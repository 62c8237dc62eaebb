#include "user/cli/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/process/proc_files.h"

#define EXIT_SIGNAL_BASE 128
#define TERMINATION_GRACE (5 * SECOND)
#define KILL_GRACE (2 * SECOND)
#define SEARCH_INTERVAL (100 * MILLISECOND)
#define MAX_ANCESTORS 4096

int shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
					: WEXITSTATUS(wait_status);
}

static void G_GNUC_NORETURN relay_signals(pid_t successor, const sigset_t *signals)
{
	siginfo_t info;
	int status;

	while (waitpid(successor, &status, WNOHANG) != successor) {
		/* A signal from the terminal has already reached the whole process group. */
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
			kill(successor, info.si_signo);
	}
	_exit(shell_status(status));
}

/*
 * A shell may leave children to the program that it becomes, as for "2> >(tee log)". They and their
 * orphans would pass for the command's, so the work goes on in a process that has none.
 */
static void leave_inherited_children(void)
{
	struct sigaction child_action;
	sigset_t signals;
	sigset_t mask;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGQUIT);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, &mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &child_action);

	/* _Fork skips the fork handlers: the new process needs all that this one has open. */
	pid_t successor = _Fork();

	if (successor > 0)
		relay_signals(successor, &signals);
	if (successor < 0) {
		say("cannot start the command: there is no room for another process");
		exit(EXIT_FAILURE);
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGCHLD, &child_action, NULL);
	sigprocmask(SIG_SETMASK, &mask, NULL);
}

/* A child that jitprof clones for its own use has no exit signal, and so does not count. */
static bool has_child(idtype_t type, uint32_t pid)
{
	siginfo_t info;

	return !waitid(type, pid, &info, WEXITED | WNOHANG | WNOWAIT);
}

void descendants_adopt(void)
{
	if (has_child(P_ALL, 0))
		leave_inherited_children();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

bool is_descendant(uint32_t pid)
{
	uint64_t child_start = UINT64_MAX;
	struct proc_stat stat;

	for (int i = 0; i < MAX_ANCESTORS && proc_read_stat(pid, &stat); i++) {
		/* A parent that is younger than its child is another process with the same pid. */
		if (stat.start_time > child_start)
			return false;
		if (stat.parent_pid == (uint32_t)getpid())
			return has_child(P_PID, pid);
		child_start = stat.start_time;
		pid = stat.parent_pid;
	}
	return false;
}

bool descendants_reap(pid_t spared)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT))
			return false;
		if (!info.si_pid || info.si_pid == spared)
			return true;
		waitpid(info.si_pid, NULL, 0);
	}
}

static bool send_signal(uint32_t pid, int number)
{
	/* This serves as a pidfd. Opened before the check, it stands for no later owner of the pid.
	 */
	autoclose int pid_fd = proc_open(pid, "", O_RDONLY | O_DIRECTORY);

	if (pid_fd < 0 || !is_descendant(pid) || pidfd_send_signal(pid_fd, number, NULL, 0))
		return false;
	/* A stopped process would not act on it. */
	pidfd_send_signal(pid_fd, SIGCONT, NULL, 0);
	return true;
}

/* Parents come first, so that a script does not go on to its next line. */
static void signal_new(GHashTable *signalled, int number, bool only_orphans)
{
	g_autoptr(GArray) self = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t own_pid = (uint32_t)getpid();
	g_autoptr(GArray) pids = proc_with_descendants(g_array_append_val(self, own_pid));

	for (guint i = 1; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);

		if (g_hash_table_contains(signalled, GUINT_TO_POINTER(pid)))
			continue;
		if (only_orphans && !has_child(P_PID, pid))
			continue;
		if (send_signal(pid, number))
			g_hash_table_add(signalled, GUINT_TO_POINTER(pid));
	}
}

/* Returns true if all of them have ended in time. */
static bool end_with(int number, uint64_t grace)
{
	g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) + grace;
	sigset_t exits;

	sigemptyset(&exits);
	sigaddset(&exits, SIGCHLD);
	for (bool is_first = true; descendants_reap(0); is_first = false) {
		if (clock_now(CLOCK_MONOTONIC) > deadline)
			return false;
		/* A helper that a process starts in order to clean up is left to finish. */
		signal_new(signalled, number, number == SIGTERM && !is_first);
		sigtimedwait(&exits, NULL, &(struct timespec){ .tv_nsec = SEARCH_INTERVAL });
	}
	return true;
}

void descendants_end(void)
{
	if (!end_with(SIGTERM, TERMINATION_GRACE) && !end_with(SIGKILL, KILL_GRACE))
		say("warning: some of the command's processes could not be ended; look for them with ps");
}
