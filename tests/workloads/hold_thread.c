/* hold_thread TID COMMAND...: stops one thread, which no signal can, while a command runs. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return EXIT_FAILURE;

	pid_t thread = (pid_t)strtol(argv[1], NULL, 10);

	/* The thread is let go when its tracer exits, and an exec does not change who that is. */
	if (!ptrace(PTRACE_SEIZE, thread, NULL, NULL) &&
	    !ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) &&
	    waitpid(thread, NULL, __WALL) == thread)
		execvp(argv[2], argv + 2);
	perror("hold_thread");
	return EXIT_FAILURE;
}
