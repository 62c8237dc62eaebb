/* The loader is a fork of a process with threads, so it neither allocates nor takes a lock. */
#include "user/runtime/hotspot/tracker/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME_SIZE 64
#define RETRY_INTERVAL (5 * MILLISECOND)

struct loader {
	struct load_request request;
	struct load_result result;
	uint64_t deadline;
	int tmp_fd;
};

static bool give_up(struct loader *loader, enum load_failure failure)
{
	loader->result.failure = failure;
	loader->result.number = errno;
	return false;
}

static bool wait_a_little(const struct loader *loader)
{
	bool has_ended = faccessat(loader->request.pidfd, "exe", F_OK, 0) &&
			 (errno == ENOENT || errno == ESRCH);

	poll(NULL, 0, RETRY_INTERVAL / MILLISECOND);
	return !has_ended && clock_now(CLOCK_MONOTONIC) < loader->deadline;
}

static int open_directory(const struct loader *loader, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, loader->request.root_fd, path, &how, sizeof(how));
}

static int create(int directory_fd, const char *name)
{
	unlinkat(directory_fd, name, 0);
	return openat(directory_fd, name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IXUSR);
}

/* A JVM answers only its own user. glibc's wrappers would wait for threads that are not here. */
static bool become_user(struct loader *loader)
{
	uid_t uid = loader->request.uid;
	gid_t gid = loader->request.gid;

	if (geteuid() == uid && getegid() == gid)
		return true;
	return (!syscall(SYS_setgroups, 0, NULL) && !syscall(SYS_setresgid, gid, gid, gid) &&
		!syscall(SYS_setresuid, uid, uid, uid) && !prctl(PR_SET_DUMPABLE, 0)) ||
	       give_up(loader, LOAD_CANNOT_BECOME_USER);
}

/* A second SIGQUIT would have the JVM print its threads. */
static bool take_lock(struct loader *loader)
{
	while (flock(loader->request.lock_fd, LOCK_EX | LOCK_NB)) {
		if (!wait_a_little(loader))
			return give_up(loader, LOAD_TIMED_OUT);
	}
	return true;
}

/* Gives -1 while there is no socket. No link is followed. */
static int connect_to_listener(const struct loader *loader)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), ".java_pid%u", loader->request.inner_pid);

	autoclose int path_fd = openat(loader->tmp_fd, name, O_PATH | O_NOFOLLOW);
	autoclose int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", path_fd);
	if (path_fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return -1;
	return steal_fd(&fd);
}

static bool has_listener_file(const struct loader *loader)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), ".java_pid%u", loader->request.inner_pid);
	return !faccessat(loader->tmp_fd, name, F_OK, 0);
}

/* The listener's socket stays: without it, a JVM soon ignores both jcmd and SIGQUIT for good. */
static int start_listener(struct loader *loader)
{
	char name[NAME_SIZE];
	int fd = -1;

	snprintf(name, sizeof(name), ".attach_pid%u", loader->request.inner_pid);

	autoclose int trigger = create(loader->tmp_fd, name);

	if (trigger < 0) {
		give_up(loader, LOAD_CANNOT_WRITE);
		return -1;
	}
	if (syscall(SYS_pidfd_send_signal, loader->request.pidfd, SIGQUIT, NULL, 0))
		give_up(loader, LOAD_CANNOT_SIGNAL);
	while (!loader->result.failure && (fd = connect_to_listener(loader)) < 0) {
		if (!wait_a_little(loader))
			give_up(loader, LOAD_TIMED_OUT);
	}
	unlinkat(loader->tmp_fd, name, 0);
	return fd;
}

/* Two containers can share a /tmp, and have a JVM with the same pid in each. */
static int reach_jvm(struct loader *loader)
{
	autoclose int fd = connect_to_listener(loader);
	struct ucred peer = { 0 };

	if (fd < 0 && has_listener_file(loader))
		give_up(loader, LOAD_FOUND_ANOTHER_SOCKET);
	else if (fd < 0 && !loader->request.may_signal)
		give_up(loader, LOAD_CANNOT_SIGNAL);
	else if (fd < 0)
		fd = start_listener(loader);
	if (fd < 0)
		return -1;
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	if (peer.pid == loader->request.pid)
		return steal_fd(&fd);
	give_up(loader, LOAD_FOUND_ANOTHER_SOCKET);
	return -1;
}

/* The JVM must never map a file that is half written, so the name comes last. */
static bool write_library(const struct loader *loader, int directory_fd, const char *name)
{
	const struct load_request *request = &loader->request;
	char draft[NAME_SIZE];
	struct statvfs mount;

	if (fstatvfs(directory_fd, &mount) || mount.f_flag & ST_NOEXEC)
		return false;
	snprintf(draft, sizeof(draft), ".jitprof-%u-%d.new", request->inner_pid, getpid());

	autoclose int fd = create(directory_fd, draft);

	if (write(fd, request->library, request->library_size) == (ssize_t)request->library_size &&
	    !renameat(directory_fd, draft, directory_fd, name))
		return true;
	unlinkat(directory_fd, draft, 0);
	return false;
}

/*
 * This has no deadline. A JVM that is busy with another request loads the path later, and by then
 * any user could have put a library there if this one had been removed.
 */
static void ask_jvm(struct loader *loader, int fd, const char *directory, const char *library,
		    const char *socket_name)
{
	struct pollfd input = { .fd = fd, .events = POLLIN };
	char *answer = loader->result.answer;
	char command[4 * NAME_SIZE];
	int size = snprintf(command, sizeof(command), "1%cload%c%s/%s%ctrue%c/tmp/%s", 0, 0,
			    directory, library, 0, 0, socket_name);
	ssize_t got = send(fd, command, (size_t)size + 1, MSG_NOSIGNAL);

	for (size_t used = 0; got > 0; used += (size_t)got) {
		TEMP_FAILURE_RETRY(poll(&input, 1, -1));
		got = read(fd, answer + used, sizeof(loader->result.answer) - 1 - used);
	}
}

/* The library has the same path each time, by which glibc finds the copy that it has loaded. */
static void load_from_a_directory(struct loader *loader, const char *socket_name)
{
	static const char *const directories[] = { "/tmp", "/var/tmp", "/dev/shm" };
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), ".jitprof-%u-%.12s.so", loader->request.inner_pid,
		 loader->request.library_hash);
	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		autoclose int directory_fd = open_directory(loader, directories[i]);

		if (!write_library(loader, directory_fd, name))
			continue;

		autoclose int fd = reach_jvm(loader);

		if (fd >= 0)
			ask_jvm(loader, fd, directories[i], name, socket_name);
		unlinkat(directory_fd, name, 0);
		return;
	}
	give_up(loader, LOAD_HAS_NO_DIRECTORY);
}

static void load(struct loader *loader)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = loader->request.socket_fd;
	char name[NAME_SIZE];

	if (!become_user(loader) || !take_lock(loader))
		return;
	loader->tmp_fd = open_directory(loader, "/tmp");
	snprintf(name, sizeof(name), ".jitprof-%u-%d", loader->request.inner_pid, getpid());
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", loader->tmp_fd,
		 name);
	umask(S_IRWXG | S_IRWXO);
	unlinkat(loader->tmp_fd, name, 0);
	if (loader->tmp_fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, 1))
		give_up(loader, LOAD_CANNOT_WRITE);
	else
		load_from_a_directory(loader, name);
	unlinkat(loader->tmp_fd, name, 0);
}

static void close_all_but(const int *kept, size_t count)
{
	int highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, kept[i]);
	close_range((unsigned int)highest + 1, ~0U, 0);
	for (int fd = 0; fd < highest; fd++) {
		size_t i = 0;

		while (i < count && kept[i] != fd)
			i++;
		if (i == count)
			close(fd);
	}
}

static void G_GNUC_NORETURN run_loader(struct loader *loader, int result_fd)
{
	const struct load_request *request = &loader->request;
	const int kept[] = { request->root_fd, request->pidfd, request->lock_fd, request->socket_fd,
			     result_fd };
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	setsid();
	prctl(PR_SET_NAME, "jitprof-attach");
	close_all_but(kept, G_N_ELEMENTS(kept));
	load(loader);
	flock(request->lock_fd, LOCK_UN);
	_exit(write(result_fd, &loader->result, sizeof(loader->result)) < 0);
}

struct load_result load_library(const struct load_request *request)
{
	struct loader loader = { .request = *request,
				 .deadline = clock_now(CLOCK_MONOTONIC) + LOAD_TIME };
	struct load_result result;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return (struct load_result){ .failure = LOAD_CANNOT_START, .number = errno };

	autoclose int ours = ends[0];
	struct pollfd input = { .fd = ours, .events = POLLIN };
	/* With no exit signal, it is not among the children that an ordinary wait sees. */
	pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	int number = errno;

	if (!pid)
		run_loader(&loader, ends[1]);
	close(ends[1]);
	if (pid < 0)
		return (struct load_result){ .failure = LOAD_CANNOT_START, .number = number };
	/* One that waits for the JVM or a file system is left to clear up when it can. */
	if (poll(&input, 1, (LOAD_TIME + SECOND) / MILLISECOND) <= 0 ||
	    read(ours, &result, sizeof(result)) != sizeof(result))
		return (struct load_result){ .failure = LOAD_TIMED_OUT };
	waitpid(pid, NULL, __WCLONE | WUNTRACED);
	return result;
}
