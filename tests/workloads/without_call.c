/* without_call bpf|perf_event_open|pidfd_open EPERM|ENOSYS|kill COMMAND...: by seccomp. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned int call_named(const char *name)
{
	if (!strcmp(name, "bpf"))
		return SYS_bpf;
	return strcmp(name, "perf_event_open") ? SYS_pidfd_open : SYS_perf_event_open;
}

static unsigned int action_named(const char *name)
{
	if (!strcmp(name, "kill"))
		return SECCOMP_RET_KILL_PROCESS;
	return SECCOMP_RET_ERRNO | (strcmp(name, "EPERM") ? ENOSYS : EPERM);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return EXIT_FAILURE;

	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call_named(argv[1]), 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action_named(argv[2])),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { .len = sizeof(steps) / sizeof(*steps), .filter = steps };

	if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		execvp(argv[3], argv + 3);
	return EXIT_FAILURE;
}
