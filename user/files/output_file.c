#include "user/files/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STALL_MS 1000
#define READER_CHECK_MS 20

static bool explain(const struct output_file *file, GError **error)
{
	int number = errno;
	const char *fix = number == ENOENT ? "create the directory, or " : "";

	if (number == ENOSPC || number == EDQUOT)
		fix = "free some space, or ";
	if (!strcmp(file->path, STANDARD_OUTPUT))
		return fail_with_errno(error, number, "cannot write to standard output: %s",
				       g_strerror(number));
	return fail_with_errno(error, number, "cannot write %s: %s; %schoose another path",
			       file->path, g_strerror(number), fix);
}

/* A device, a pipe or /dev/stdout has to be written to, and not replaced. */
static bool is_stream(const char *path)
{
	struct stat status;

	return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
	       g_str_has_prefix(path, "/proc/") ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

/* The kernel follows the links, so that its protection of sticky directories applies. */
static char *behind_links(const struct output_file *file)
{
	if (file->is_plain || !g_file_test(file->path, G_FILE_TEST_IS_SYMLINK))
		return g_strdup(file->path);

	autoclose int fd = open(file->path, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	char *target = g_file_read_link(link, NULL);

	return target ? target : g_strdup(file->path);
}

char *output_file_replaced(const struct output_file *file)
{
	if (!strcmp(file->path, STANDARD_OUTPUT) || is_stream(file->path))
		return NULL;
	return g_file_test(file->path, G_FILE_TEST_IS_REGULAR) ? behind_links(file) : NULL;
}

static int create(const struct output_file *file, char *template)
{
	return g_mkstemp_full(template, O_WRONLY | O_CLOEXEC, file->is_private ? 0600 : 0666);
}

static int create_beside(const struct output_file *file, const char *path, char **temporary)
{
	g_autofree char *directory = g_path_get_dirname(path);

	*temporary = g_build_filename(directory, TEMPORARY_PREFIX "XXXXXX", NULL);

	int fd = create(file, *temporary);

	/* The lock tells remove_temporary_files that the writer is alive. */
	if (fd >= 0)
		flock(fd, LOCK_EX | LOCK_NB);
	return fd;
}

static bool is_abandoned(const char *path)
{
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return false;

	autoclose int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && (!flock(fd, LOCK_SH | LOCK_NB) || errno != EWOULDBLOCK);
}

void remove_temporary_files(const char *directory)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (g_pattern_match_simple(TEMPORARY_PREFIX "??????", name) && is_abandoned(path))
			unlink(path);
	}
}

bool sync_directory(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A directory may be writable and not readable, and some file systems cannot sync one. */
	return fd < 0 || !fsync(fd) || errno == EINVAL || errno == EOPNOTSUPP;
}

bool output_file_check(const struct output_file *file, GError **error)
{
	if (!strcmp(file->path, STANDARD_OUTPUT))
		return true;
	if (g_file_test(file->path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(file->path, "/")) {
		errno = EISDIR;
		return explain(file, error);
	}
	if (access(file->path, W_OK) && (errno != ENOENT || is_stream(file->path)))
		return explain(file, error);
	if (is_stream(file->path))
		return true;

	g_autofree char *path = behind_links(file);
	g_autofree char *temporary = NULL;
	autoclose int fd = create_beside(file, path, &temporary);

	return (fd >= 0 && !unlink(temporary)) || explain(file, error);
}

static bool write_all(int fd, const GString *contents)
{
	for (size_t done = 0; done < contents->len;) {
		ssize_t written = write(fd, contents->str + done, contents->len - done);

		if (written < 0)
			return false;
		done += (size_t)written;
	}
	return true;
}

/* A recording keeps these signals blocked, so they would not end a wait by themselves. */
static bool is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	errno = EINTR;
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

/* A pipe that is ready takes PIPE_BUF bytes without waiting. */
static bool write_to_stream(int fd, const GString *contents)
{
	struct pollfd stream = { .fd = fd, .events = POLLOUT };

	for (size_t done = 0; done < contents->len;) {
		while (!poll(&stream, 1, STALL_MS)) {
			if (is_interrupted())
				return false;
		}

		ssize_t written =
			write(fd, contents->str + done, MIN(contents->len - done, PIPE_BUF));

		if (written < 0 && errno != EAGAIN)
			return false;
		done += (size_t)MAX(written, 0);
	}
	return true;
}

/* A named pipe cannot be opened until it has a reader. */
static int open_stream(const char *path)
{
	struct stat status;

	for (int waited = 0;; waited += READER_CHECK_MS) {
		int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

		if (fd >= 0 || errno != ENXIO || stat(path, &status) || !S_ISFIFO(status.st_mode))
			return fd;
		if (waited >= STALL_MS && is_interrupted())
			return -1;
		poll(NULL, 0, READER_CHECK_MS);
	}
}

static bool finish(const struct output_file *file, int fd)
{
	/* A file system without owners is no reason to lose the profile. */
	if (fchown(fd, file->owner, file->group) && errno != EPERM && errno != EINVAL)
		return false;
	return !fsync(fd);
}

static bool replace(const struct output_file *file, int fd, const char *temporary, const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct stat before;

	if (!lstat(path, &before) && S_ISREG(before.st_mode))
		fchmod(fd, before.st_mode & 0666);
	if (!finish(file, fd))
		return false;
	if (file->old_path && rename(path, file->old_path) && errno != ENOENT)
		return false;
	return !rename(temporary, path) && sync_directory(directory);
}

bool output_file_create(const struct output_file *file, char *template, const GString *contents)
{
	g_autofree char *directory = g_path_get_dirname(template);
	autoclose int fd = create(file, template);

	if (fd < 0)
		return false;
	if (write_all(fd, contents) && finish(file, fd) && sync_directory(directory))
		return true;
	unlink(template);
	return false;
}

bool output_file_write(const struct output_file *file, const GString *contents, GError **error)
{
	if (!strcmp(file->path, STANDARD_OUTPUT))
		return write_to_stream(STDOUT_FILENO, contents) || explain(file, error);
	if (!file->is_plain && is_stream(file->path)) {
		autoclose int fd = open_stream(file->path);

		return (fd >= 0 && write_to_stream(fd, contents)) || explain(file, error);
	}

	g_autofree char *path = behind_links(file);
	g_autofree char *temporary = NULL;
	autoclose int fd = create_beside(file, path, &temporary);

	if (fd >= 0 && write_all(fd, contents) && replace(file, fd, temporary, path))
		return true;
	explain(file, error);
	if (fd >= 0)
		unlink(temporary);
	return false;
}
