#include "user/runtime/hotspot/tracker/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>

#include "user/process/proc_files.h"
#include "user/runtime/hotspot/flags.h"
#include "user/runtime/hotspot/jvmti/protocol.h"
#include "user/runtime/hotspot/tracker/library.h"
#include "user/runtime/hotspot/tracker/loader.h"

#define START_UP_TIME (2 * SECOND)
#define RETURN_CODE "return code: "

static bool has_thread(const struct process *process, const char *name)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/task", process->pid);
	g_autoptr(GArray) tids = proc_list(directory);
	struct proc_stat stat;

	for (guint i = 0; i < tids->len; i++) {
		if (proc_read_stat(g_array_index(tids, uint32_t, i), &stat) &&
		    !strcmp(stat.name, name))
			return true;
	}
	return false;
}

/* The first thread starts just before the program does, but not every JVM has it. */
static bool has_started(const struct process *process)
{
	return has_thread(process, "Notification Th") ||
	       (process_age(process) > START_UP_TIME && has_thread(process, "Service Thread"));
}

static bool check_flags(const struct jvm *jvm, GError **error)
{
	if (!flag_find(jvm, "EnableDynamicAgentLoading"))
		return fail(error, "that takes JDK 11 or later");
	if (flag_is_on(jvm, "DisableAttachMechanism", false))
		return fail(
			error,
			"it runs with -XX:+DisableAttachMechanism; start it without that, or use -e alloc");
	if (!flag_is_on(jvm, "EnableDynamicAgentLoading", true))
		return fail(
			error,
			"it runs with -XX:-EnableDynamicAgentLoading; start it without that, or use -e alloc");
	return true;
}

/* Gives the number in a column of a line of /proc/PID/status. */
static uint64_t status_number(const GString *status, const char *label, int column, guint base)
{
	char *rest = strstr(status->str, label);
	uint64_t number = 0;

	if (rest)
		rest += strlen(label);
	for (int i = 0; rest && i <= column; i++)
		number = g_ascii_strtoull(rest, &rest, base);
	return number;
}

static bool explain_answer(const char *answer, GError **error)
{
	static const char *const reasons[] = {
		[AGENT_HAS_NO_JVMTI] = "it has no JVMTI of version 11 or later",
		[AGENT_IS_BUSY] = "another jitprof is following it; wait for that one to end",
		[AGENT_CANNOT_SAMPLE] =
			"another agent in it samples allocations, and only one can; stop that, or use -e alloc",
		[AGENT_CANNOT_CONNECT] = "it may not connect to a socket in its /tmp",
		[AGENT_LACKS_RESOURCES] = "it has no memory or no thread to spare",
	};
	const char *code = strstr(answer, RETURN_CODE);
	uint64_t status = code ? g_ascii_strtoull(code + strlen(RETURN_CODE), NULL, 10) : 0;

	if (code && status == AGENT_STARTED)
		return true;
	if (code && status < G_N_ELEMENTS(reasons))
		return fail(error, "%s", reasons[status]);

	/* The first line has only a number. */
	g_autofree char *text = g_strdelimit(g_strdup(strchrnul(answer, '\n')), "\n", ' ');

	return fail(error, "it has not loaded the agent: %s",
		    *g_strstrip(text) ? text : "it gave no reason");
}

static bool explain(const struct load_request *request, const struct load_result *result,
		    GError **error)
{
	const char *cause = g_strerror(result->number);

	switch (result->failure) {
	case LOAD_ANSWERED:
		return explain_answer(result->answer, error);
	case LOAD_CANNOT_START:
		return fail(error, "cannot start a process to attach to it: %s", cause);
	case LOAD_CANNOT_BECOME_USER:
		return fail(error, "cannot act as its user %u: %s; run with sudo", request->uid,
			    cause);
	case LOAD_CANNOT_WRITE:
		return fail(error, "attaching needs to write in its /tmp: %s", cause);
	case LOAD_HAS_NO_DIRECTORY:
		return fail(
			error,
			"its /tmp, /var/tmp and /dev/shm are all noexec, full or read-only, so it could not load the agent");
	case LOAD_CANNOT_SIGNAL:
		return fail(error, "it has no attach socket, and SIGQUIT cannot start one");
	case LOAD_FOUND_ANOTHER_SOCKET:
		return fail(error, "its /tmp/.java_pid%u is not a socket that it listens on",
			    request->inner_pid);
	default:
		return fail(error, "it has not answered in %u s; check it with jcmd",
			    (unsigned int)(LOAD_TIME / SECOND));
	}
}

/* Any other process of the JVM's user could have connected too. */
static int accept_agent(int listener, pid_t pid, GError **error)
{
	for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
		struct ucred peer = { 0 };

		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
		if (peer.pid == pid)
			return fd;
		close_fd(&fd);
	}
	fail(error, "the agent has not connected");
	return -1;
}

static int load_agent(const struct jvm *jvm, GError **error)
{
	struct process *process = jvm->process;
	autoclose int pidfd = process_open_proc(process, ".", O_RDONLY | O_DIRECTORY);
	autoclose int root = target_root_dup(process->root);
	autoclose int lock = process_open_proc(process, "environ", O_RDONLY);
	autoclose int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	g_autoptr(GString) status = proc_read(process_open_proc(process, "status", O_RDONLY));

	if (pidfd < 0 || root < 0 || lock < 0 || listener < 0 || !status) {
		fail(error, "its files in /proc cannot be opened; run with sudo");
		return -1;
	}
	if (strstr(status->str, "\nState:\tT") || strstr(status->str, "\nState:\tt")) {
		fail(error, "it is stopped; let it go on first");
		return -1;
	}

	g_autoptr(GBytes) library = agent_library();
	g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, library);
	struct load_request request = {
		.root_fd = root,
		.pidfd = pidfd,
		.lock_fd = lock,
		.socket_fd = listener,
		.pid = (pid_t)process->pid,
		.inner_pid = process->facts.inner_pid,
		.uid = (uid_t)status_number(status, "\nUid:", 1, 10),
		.gid = (gid_t)status_number(status, "\nGid:", 1, 10),
		.may_signal = !flag_is_on(jvm, "ReduceSignalUsage", true) &&
			      status_number(status, "\nSigCgt:", 0, 16) >> (SIGQUIT - 1) & 1,
		.library = g_bytes_get_data(library, NULL),
		.library_size = g_bytes_get_size(library),
		.library_hash = hash,
	};
	struct load_result result = load_library(&request);

	return explain(&request, &result, error) ? accept_agent(listener, request.pid, error) : -1;
}

static int attach_to_started(struct jvm *jvm, GError **error)
{
	if (jvm_prepare(jvm))
		return check_flags(jvm, error) ? load_agent(jvm, error) : -1;
	if (jvm->why_unsupported)
		fail(error, "%s", jvm->why_unsupported);
	else if (process_age(jvm->process) > START_UP_TIME)
		fail(error, "its memory could not be read, which takes CAP_SYS_PTRACE");
	return -1;
}

bool jvm_has_ended(const struct process *process)
{
	struct proc_stat stat;

	return !proc_read_stat(process->pid, &stat) || stat.is_exiting;
}

int attach_agent(struct jvm *jvm, GError **error)
{
	int fd = has_started(jvm->process) ? attach_to_started(jvm, error) : -1;

	if (fd < 0 && jvm_has_ended(jvm->process))
		g_clear_error(error);
	return fd;
}
