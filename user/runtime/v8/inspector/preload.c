#include "user/runtime/v8/inspector/preload.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/process/proc_files.h"
#include "user/runtime/switches.h"
#include "user/runtime/v8/inspector/scripts.h"

#define VARIABLE "NODE_OPTIONS"
#define MAX_WAITING 256

struct waiting {
	uint32_t pid;
	int fd;
};

static struct {
	char *directory;
	char *script;
	struct sockaddr_un name;
	int listener;
	pid_t janitor;
	int janitor_fd;			     /* takes the pids whose end it must wait for */
	struct waiting waiting[MAX_WAITING]; /* a ring: the oldest makes room */
	size_t accepted;
} preload = { .listener = -1, .janitor_fd = -1 };

static void remove_files(void)
{
	unlink(preload.script);
	unlink(preload.name.sun_path);
	rmdir(preload.directory);
}

/* A descendant of any user must be able to read the script, or its Node would not start. */
static bool make_files(void)
{
	g_autofree char *script = script_for_start(preload.name.sun_path, 0, "");

	preload.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return preload.listener >= 0 &&
	       !bind(preload.listener, (const struct sockaddr *)&preload.name,
		     sizeof(preload.name)) &&
	       !listen(preload.listener, MAX_WAITING) &&
	       g_file_set_contents_full(preload.script, script, -1, G_FILE_SET_CONTENTS_NONE, 0644,
					NULL) &&
	       !chmod(preload.script, 0644) && !chmod(preload.name.sun_path, 0666) &&
	       !chmod(preload.directory, 0755);
}

char *preload_prepare(char *const *command)
{
	const char *earlier = g_getenv(VARIABLE) ?: "";
	g_autofree char *directory = g_strdup(TABLE_DIRECTORY "/jitprof-XXXXXX");

	/* Under its permission model, a Node that may not read the script does not start. */
	if (command_mentions(command, "-permission") || strstr(earlier, "-permission") ||
	    !g_mkdtemp(directory))
		return NULL;
	preload.script = g_build_filename(directory, "heap.cjs", NULL);
	preload.name.sun_family = AF_UNIX;
	g_snprintf(preload.name.sun_path, sizeof(preload.name.sun_path), "%s/socket", directory);
	preload.directory = g_steal_pointer(&directory);
	if (make_files())
		return g_strdup_printf(VARIABLE "=%s%s--require=%s", earlier, *earlier ? " " : "",
				       preload.script);
	preload_remove();
	return NULL;
}

/* The pids end when jitprof does. */
static void G_GNUC_NORETURN clean_up_after(int pids_fd)
{
	sigset_t signals;
	pid_t pid;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	setsid();
	prctl(PR_SET_NAME, "jitprof-clean");
	dup2(pids_fd, STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);
	while (read(STDIN_FILENO, &pid, sizeof(pid)) == sizeof(pid)) {
		autoclose int fd = pidfd_open(pid, 0);

		if (fd >= 0)
			TEMP_FAILURE_RETRY(
				poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1));
	}
	remove_files();
	_exit(EXIT_SUCCESS);
}

static bool tell_janitor(uint32_t pid)
{
	return send(preload.janitor_fd, &pid, sizeof(pid), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

void preload_keep_for(uint32_t pid)
{
	int ends[2];

	if (!preload.directory || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	/* With no exit signal, it does not count as one of the command's descendants. */
	preload.janitor = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	if (!preload.janitor)
		clean_up_after(ends[1]);
	close(ends[1]);
	preload.janitor_fd = ends[0];
	tell_janitor(pid);
}

/* A daemon that the command leaves behind needs the script for each Node and worker it starts. */
static bool keep_for_descendants(void)
{
	uint32_t own_pid = (uint32_t)getpid();
	g_autoptr(GArray) root = g_array_new(FALSE, FALSE, sizeof(own_pid));
	g_autoptr(GArray) family = proc_with_descendants(g_array_append_val(root, own_pid));
	bool is_kept = false;

	for (guint i = 0; i < family->len; i++) {
		uint32_t pid = g_array_index(family, uint32_t, i);
		g_autoptr(GString) variables = proc_read(proc_open(pid, "environ", O_RDONLY));

		if (variables &&
		    memmem(variables->str, variables->len, preload.script, strlen(preload.script)))
			is_kept |= tell_janitor(pid);
	}
	return is_kept;
}

void preload_remove(void)
{
	if (!preload.directory)
		return;
	if (!keep_for_descendants()) {
		remove_files();
		if (preload.janitor > 0 && !kill(preload.janitor, SIGKILL))
			waitpid(preload.janitor, NULL, __WALL);
	}
	close_fd(&preload.janitor_fd);
	close_fd(&preload.listener);
	g_clear_pointer(&preload.directory, g_free);
	g_clear_pointer(&preload.script, g_free);
}

bool process_has_preload(struct process *process)
{
	g_autofree char *options = preload.script ? process_getenv(process, VARIABLE) : NULL;

	return options && strstr(options, preload.script);
}

static void accept_workers(void)
{
	for (int i = 0; i < MAX_WAITING; i++) {
		struct waiting *place = &preload.waiting[preload.accepted % MAX_WAITING];
		autoclose int fd = accept4(preload.listener, NULL, NULL, SOCK_CLOEXEC);
		struct ucred peer;
		socklen_t size = sizeof(peer);

		if (fd < 0)
			return;
		if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || !peer.pid)
			continue;
		if (place->pid)
			close(place->fd);
		*place = (struct waiting){ .pid = (uint32_t)peer.pid, .fd = steal_fd(&fd) };
		preload.accepted++;
	}
}

int preload_take_connection(uint32_t pid)
{
	accept_workers();
	for (size_t i = 1; i <= MAX_WAITING; i++) {
		struct waiting *place = &preload.waiting[(preload.accepted - i) % MAX_WAITING];

		if (place->pid == pid) {
			place->pid = 0;
			return place->fd;
		}
	}
	return -1;
}

void preload_turn_away(const struct process *process)
{
	int fd = preload_take_connection(process->pid);

	close_fd(&fd);
}
