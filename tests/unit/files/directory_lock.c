#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/files/directory_lock.h"

static bool is_locked(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB);
}

TEST(a_child_that_never_execs_does_not_keep_the_lock)
{
	g_autofree char *path = g_dir_make_tmp(NULL, NULL);
	int fd = directory_lock(path, 0700);
	int sockets[2];
	char byte = 0;

	ck_assert(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));

	pid_t child = fork();

	close(sockets[!child]);
	if (!child)
		_exit(write(sockets[0], &byte, 1) != 1 || read(sockets[0], &byte, 1));
	ck_assert(read(sockets[1], &byte, 1) == 1 && is_locked(path));
	directory_unlock(&fd);
	ck_assert(!is_locked(path));
	close(sockets[1]);
	ck_assert(waitpid(child, NULL, 0) == child && !rmdir(path));
}
