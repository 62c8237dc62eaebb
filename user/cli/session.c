#include "user/cli/session.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "resolve/debug/debug_files.h"
#include "user/cli/descendants.h"
#include "user/cli/messages.h"
#include "user/process/proc_files.h"
#include "user/profile/call_tree.h"
#include "user/profile/thread_states.h"
#include "user/record/source.h"

#define NO_PROCESS_FORMAT "no such process: pid %u; check it with ps, in this PID namespace"
#define EXITED_FORMAT "pid %u has already exited; give a running process"
#define EXIT_POLL_INTERVAL (100 * MILLISECOND)
#define DEFAULT_FREQUENCY 99
#define DEFAULT_COMMAND_FREQUENCY 999
#define WAIT_FOR_FILES (30 * SECOND)
#define WAIT_FOR_SERVER (300 * SECOND)
#define WAIT_AFTER_SIGNAL (3 * SECOND)
#define SIGNAL_CHECK_INTERVAL (50 * MILLISECOND)
#define QUIET_TIME SECOND

enum watched_index {
	WATCHED_SIGNALS,
	WATCHED_CHILDREN,
	WATCHED_RECORDER,
	WATCHED_TARGETS,
};

bool session_check_options(struct options *options, GError **error)
{
	struct capture_options *capture = &options->record.capture;
	const struct source *source = options->record.event->source;
	int targets =
		!!options->pids->len + options->takes_all + !!capture->cgroup + !!options->command;

	if (options->operands->len)
		return fail(error, "unexpected '%s'; put -- before a command, or -p before a pid",
			    (const char *)options->operands->pdata[0]);
	if (targets != 1)
		return fail(error, "%s; give one of -p PID, -a, --cgroup PATH and -- COMMAND",
			    targets ? "more than one kind of target" : "no target");
	if (options->record.table && options->pids->len != 1 && !options->command)
		return fail(error, "--map describes one process; use it with -p PID or -- COMMAND");
	if (options->record.asks_debuginfod &&
	    (!g_getenv("DEBUGINFOD_URLS") || !debuginfod_is_available()))
		return fail(
			error,
			"--debuginfod needs libdebuginfod, and DEBUGINFOD_URLS, which sudo drops without -E");
	if (options->record.states && !source->has_states)
		return fail(error, "--state is about wall time; add -e wall");
	if (!options->record.states)
		options->record.states = ALL_STATES;
	capture->scope = options->takes_all ? SCOPE_ALL
			 : capture->cgroup  ? SCOPE_CGROUP
					    : SCOPE_PROCESSES;
	if (!capture->frequency)
		capture->frequency = source->default_frequency;
	if (!capture->frequency)
		capture->frequency =
			options->command ? DEFAULT_COMMAND_FREQUENCY : DEFAULT_FREQUENCY;
	options->record.takes_native |= !options->takes_all;
	options->record.keeps_code |= outputs_format_needing(options, FORMAT_NEEDS_CODE) != NULL;
	if (options->reads_all_dwarf || options->record.keeps_code ||
	    options->record.asks_debuginfod || (options->rendering.split & SPLIT_LINE))
		options->record.dwarf = DWARF_OF_ALL;
	options->record.awaits_exec = options->command;
	options->record.pids = options->pids;
	return true;
}

static struct pollfd *watched_at(const struct session *session, size_t index)
{
	return &g_array_index(session->watched, struct pollfd, index);
}

struct polled_target {
	uint32_t pid;
	uint64_t start_time;
};

static bool has_exited(const struct polled_target *target)
{
	uint64_t failures = passing_failures();
	struct proc_stat stat;

	if (!proc_read_stat(target->pid, &stat))
		return passing_failures() == failures;
	return stat.start_time != target->start_time ||
	       (stat.state == 'Z' && stat.thread_count <= 1);
}

/* RHEL 8 has no pidfd_open. */
static bool poll_target(struct session *session, uint32_t pid, GError **error)
{
	struct proc_stat stat;

	if (!proc_read_stat(pid, &stat))
		return fail(error, NO_PROCESS_FORMAT, pid);

	struct polled_target target = { .pid = pid, .start_time = stat.start_time };

	g_array_append_val(session->polled, target);
	session->targets_left++;
	return !has_exited(&target) || fail(error, EXITED_FORMAT, pid);
}

static bool watch_target(struct session *session, uint32_t pid, GError **error)
{
	struct pollfd target = { .fd = pidfd_open((pid_t)pid, 0), .events = POLLIN };
	int number = target.fd < 0 ? errno : 0;
	struct proc_status status;

	if (number && proc_read_status(pid, &status) && status.pid != pid)
		return fail(error, "%u is a thread; use -p %u, its process", pid, status.pid);
	if (number == ENOSYS)
		return poll_target(session, pid, error);
	if (number == EMFILE)
		return fail(error, "cannot follow pid %u: %s; use --cgroup or -a", pid,
			    g_strerror(number));
	if (number)
		return fail(error, NO_PROCESS_FORMAT, pid);
	g_array_append_val(session->watched, target);
	session->targets_left++;
	return !poll(&target, 1, 0) || fail(error, EXITED_FORMAT, pid);
}

/* This runs before any thread starts, so that all of them inherit the mask. */
static int take_over_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal is delivered even if it is ignored, as nohup has it. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int watch_children(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Each process in a recording takes a few descriptors. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void close_watched(struct session *session)
{
	watched_at(session, WATCHED_RECORDER)->fd = -1;
	for (guint i = 0; i < session->watched->len; i++)
		close_fd(&watched_at(session, i)->fd);
	g_clear_pointer(&session->watched, g_array_unref);
	g_clear_pointer(&session->polled, g_array_unref);
}

static bool start_recording(struct session *session, struct options *options, GError **error)
{
	for (guint i = 0; i < options->pids->len; i++) {
		if (!watch_target(session, g_array_index(options->pids, uint32_t, i), error))
			return false;
	}
	if (options->record.finds_retainers)
		say("--retainers will pause the target when the recording ends, for some seconds in each million of its objects; if it is Node, its memory can grow by 30 times its heap meanwhile");
	session->recorder = recorder_start(&options->record, error);
	if (!session->recorder)
		return false;
	*watched_at(session, WATCHED_RECORDER) =
		(struct pollfd){ .fd = recorder_fd(session->recorder), .events = POLLIN };
	session->started_at = clock_now(CLOCK_MONOTONIC);
	session->deadline =
		options->duration ? session->started_at + options->duration : UINT64_MAX;
	return !session->child.pid ||
	       child_release(&session->child, &session->failure_status, error);
}

static bool prepare_command(struct session *session, struct options *options, bool stdout_is_taken,
			    GStrv *switches, GError **error)
{
	descendants_adopt();
	if (!options->leaves_environment) {
		session->leftovers = leftovers_new(options->command,
						   options->record.event->source->enters_targets);
		*switches = leftovers_environment(session->leftovers);
	}
	if (!child_prepare(&session->child, options->command, *switches, stdout_is_taken, error))
		return false;
	g_array_append_val(options->pids, session->child.pid);
	return true;
}

static bool give_up(struct session *session, GError *error)
{
	session_close(session);
	exit_with_failure(error);
	return false;
}

bool session_start(struct session *session, struct options *options, bool stdout_is_taken)
{
	g_auto(GStrv) switches = NULL;
	GError *error = NULL;

	*session = (struct session){ .failure_status = EXIT_FAILURE,
				     .asks_debuginfod = options->record.asks_debuginfod };
	/* The command is forked first, so that it inherits none of what follows. */
	if (options->command &&
	    !prepare_command(session, options, stdout_is_taken, &switches, &error))
		return give_up(session, error);
	raise_descriptor_limit();
	session->watched = g_array_new(FALSE, TRUE, sizeof(struct pollfd));
	session->polled = g_array_new(FALSE, FALSE, sizeof(struct polled_target));
	g_array_set_size(session->watched, WATCHED_TARGETS);
	*watched_at(session, WATCHED_SIGNALS) =
		(struct pollfd){ .fd = take_over_signals(), .events = POLLIN };
	*watched_at(session, WATCHED_CHILDREN) =
		(struct pollfd){ .fd = options->command ? watch_children() : -1, .events = POLLIN };
	if (session->leftovers)
		leftovers_watch(session->leftovers, (uint32_t)session->child.pid);
	if (!start_recording(session, options, &error)) {
		close_watched(session);
		return give_up(session, error);
	}
	if (switches && *switches) {
		g_autofree char *list = g_strjoinv(", ", switches);

		say("set %s (--no-env sets none)", list);
	}
	return true;
}

static bool take_signal(const struct session *session, enum watched_index index,
			struct signalfd_siginfo *info)
{
	return read(watched_at(session, index)->fd, info, sizeof(*info)) == sizeof(*info);
}

static bool note_interruption(struct session *session)
{
	struct signalfd_siginfo info;

	if (!take_signal(session, WATCHED_SIGNALS, &info))
		return false;
	session->interruption = info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL
					? INTERRUPTED_BY_TERMINAL
					: INTERRUPTED_BY_PROCESS;
	return true;
}

/* Without jitprof, orphans would have gone to init, which reaps them at once. */
static void reap_orphans(const struct session *session)
{
	struct signalfd_siginfo info;

	if (watched_at(session, WATCHED_CHILDREN)->revents &&
	    take_signal(session, WATCHED_CHILDREN, &info))
		descendants_reap(session->child.pid);
}

/* Returns false if the last target has exited. */
static bool note_exits(struct session *session)
{
	for (guint i = WATCHED_TARGETS; i < session->watched->len; i++) {
		if (!watched_at(session, i)->revents)
			continue;
		close_fd(&watched_at(session, i)->fd);
		if (!--session->targets_left)
			return false;
	}
	return true;
}

/* Likewise. Only the end of the last one matters, so a look stops at one that still runs. */
static bool note_polled_exits(struct session *session)
{
	GArray *polled = session->polled;

	while (polled->len && has_exited(&g_array_index(polled, struct polled_target, 0))) {
		g_array_remove_index_fast(polled, 0);
		if (!--session->targets_left)
			return false;
	}
	return true;
}

bool session_run_for(struct session *session, uint64_t time)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	uint64_t until = MIN(now + time, session->deadline);

	for (; now < until; now = clock_now(CLOCK_MONOTONIC)) {
		uint64_t wait =
			session->polled->len ? MIN(until - now, EXIT_POLL_INTERVAL) : until - now;

		if (!note_polled_exits(session))
			return false;
		if (poll(watched_at(session, 0), session->watched->len,
			 (int)(wait / MILLISECOND) + 1) <= 0)
			continue;
		if (watched_at(session, WATCHED_SIGNALS)->revents && note_interruption(session))
			return false;
		if (!note_exits(session))
			return false;
		reap_orphans(session);
		recorder_work(session->recorder);
	}
	return now < session->deadline;
}

/* A signal ends the wait. */
static void await_debug_files(const struct session *session)
{
	uint64_t start = clock_now(CLOCK_MONOTONIC);
	uint64_t max_wait = session->asks_debuginfod ? WAIT_FOR_SERVER : WAIT_FOR_FILES;

	if (session->interruption != NOT_INTERRUPTED)
		max_wait = WAIT_AFTER_SIGNAL;
	while (!recorder_await_debug_files(session->recorder, SIGNAL_CHECK_INTERVAL)) {
		uint64_t waited = clock_now(CLOCK_MONOTONIC) - start;

		if (waited >= max_wait || poll(watched_at(session, WATCHED_SIGNALS), 1, 0) > 0) {
			say("warning: stopped waiting for debug files and source maps, so some frames lack their names or lines");
			break;
		}
		if (waited >= QUIET_TIME)
			show_progress("reading debug files; Ctrl-C saves the profile now");
	}
	clear_progress();
}

int session_end(struct session *session)
{
	recorder_stop(session->recorder);
	/* The command's exit may have been seen just before the signal that caused it. */
	if (session->interruption == NOT_INTERRUPTED)
		note_interruption(session);

	int status = session->child.pid ? child_end(&session->child, session->interruption)
					: EXIT_SUCCESS;

	await_debug_files(session);
	close_watched(session);
	return status;
}

void session_close(struct session *session)
{
	g_clear_pointer(&session->leftovers, leftovers_remove);
}

int run_with_outputs(struct options *options, int (*run)(struct options *, const struct outputs *))
{
	struct outputs outputs = { 0 };
	GError *error = NULL;
	int status;

	if (!session_check_options(options, &error) ||
	    !outputs_plan(&outputs, options, DEFAULT_OUTPUT, &error))
		status = exit_with_usage(error);
	else if (!outputs_check(&outputs, &error))
		status = exit_with_failure(error);
	else
		status = run(options, &outputs);
	outputs_clear(&outputs);
	return status;
}
