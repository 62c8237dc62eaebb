/* Preloaded, this lists in the file "calls" the calls whose order decides what a power cut loses.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void log_call(const char *name, const char *path)
{
	int fd = open("calls", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	dprintf(fd, "%s %s\n", name, path);
	close(fd);
}

int fsync(int fd)
{
	char link[PATH_MAX];
	char path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) > 0)
		log_call("fsync", path);
	return (int)syscall(SYS_fsync, fd);
}

int rename(const char *old, const char *new)
{
	log_call("rename", new);
	return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int unlink(const char *name)
{
	log_call("unlink", name);
	return unlinkat(AT_FDCWD, name, 0);
}
