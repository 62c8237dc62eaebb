/* with_pid PID COMMAND...: runs a command as a child with that pid, and exits as it does. */
#include <linux/sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return EXIT_FAILURE;

	pid_t wanted = (pid_t)strtol(argv[1], NULL, 10);
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&wanted,
					.set_tid_size = 1 };
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));
	int status;

	if (!child)
		execvp(argv[2], argv + 2);
	else if (child > 0 && waitpid(wanted, &status, 0) == wanted)
		return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
	perror("with_pid");
	return EXIT_FAILURE;
}
