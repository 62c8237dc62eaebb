#include "user/capture/seccomp.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_COMMAND 0x7fffL /* nor an address */

/*
 * The kernel itself calls these arguments invalid. A filter may kill its caller, so a child makes
 * the call: one that sends no SIGCHLD and dumps no core.
 */
static bool is_blocked(long call)
{
	pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
	int status = 0;

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(call, NO_COMMAND, 0L, 0L, 0L, -1L);
		_exit(errno == EPERM || errno == EACCES || errno == ENOSYS);
	}
	while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
		continue;
	return status;
}

bool check_seccomp(GError **error)
{
	if (!prctl(PR_GET_SECCOMP))
		return true;

	bool lacks_bpf = is_blocked(SYS_bpf);
	bool lacks_perf = is_blocked(SYS_perf_event_open);

	if (!lacks_bpf && !lacks_perf)
		return true;
	return fail(
		error,
		"a seccomp filter blocks %s%s%s; allow that in the container's seccomp profile, or in the unit's SystemCallFilter",
		lacks_bpf ? "bpf" : "", lacks_bpf && lacks_perf ? " and " : "",
		lacks_perf ? "perf_event_open" : "");
}
