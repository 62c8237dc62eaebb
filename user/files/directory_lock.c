#include "user/files/directory_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/files/output_file.h"

static GArray *locked_fds;

/* O_CLOEXEC is not enough, since a child may be slow to exec, or never do so. */
static void close_in_child(void)
{
	for (guint i = 0; i < locked_fds->len; i++)
		close(g_array_index(locked_fds, int, i));
	locked_fds->len = 0;
}

bool directory_is_at(int fd, const char *path)
{
	struct stat held;
	struct stat current;

	/* This opens nothing, or a lack of descriptors would pass for a removal. */
	return !fstat(fd, &held) && !stat(path, &current) && held.st_dev == current.st_dev &&
	       held.st_ino == current.st_ino;
}

static int open_locked(const char *path)
{
	/* The spool may be the directory of profiles itself, and a duplicate shares the lock. */
	for (guint i = 0; i < locked_fds->len; i++) {
		if (directory_is_at(g_array_index(locked_fds, int, i), path))
			return fcntl(g_array_index(locked_fds, int, i), F_DUPFD_CLOEXEC, 0);
	}

	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* A file system without locks is no reason to save nothing. */
	if (fd < 0 || !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return fd;
	close(fd);
	errno = EWOULDBLOCK;
	return -1;
}

int directory_lock(const char *path, mode_t mode)
{
	g_autofree char *parent = g_build_filename(path, "..", NULL);

	if (!locked_fds) {
		locked_fds = g_array_new(FALSE, FALSE, sizeof(int));
		pthread_atfork(NULL, NULL, close_in_child);
	}
	if (g_mkdir_with_parents(path, (int)mode))
		return -1;

	int fd = open_locked(path);

	if (fd >= 0) {
		g_array_append_val(locked_fds, fd);
		sync_directory(parent);
	}
	return fd;
}

void directory_unlock(int *fd)
{
	for (guint i = 0; *fd >= 0 && i < locked_fds->len; i++) {
		if (g_array_index(locked_fds, int, i) == *fd) {
			g_array_remove_index_fast(locked_fds, i);
			close(steal_fd(fd));
		}
	}
}
