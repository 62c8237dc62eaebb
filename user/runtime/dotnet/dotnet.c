/* .NET, which can be asked over its diagnostics socket to start its perf map. */
#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "user/process/proc_files.h"
#include "user/runtime/runtimes.h"

#define COMMAND_SET_PROCESS 4
#define COMMAND_ENABLE_PERF_MAP 5
#define MAP_AND_JITDUMP 1

struct __attribute__((packed)) request {
	char magic[14];
	uint16_t size;
	uint8_t command_set;
	uint8_t command;
	uint16_t reserved;
	uint32_t table_kind;
};

static bool ask_for_table(struct process *process, GError **error)
{
	const struct request request = {
		"DOTNET_IPC_V1", sizeof(request), COMMAND_SET_PROCESS, COMMAND_ENABLE_PERF_MAP, 0,
		MAP_AND_JITDUMP
	};
	g_autofree char *directory = process_getenv(process, "TMPDIR");
	g_autofree char *path =
		g_strdup_printf("%s/dotnet-diagnostic-%u-%" PRIu64 "-socket",
				directory && *directory ? directory : "/tmp",
				process->facts.inner_pid, process->facts.start_time / CLOCK_TICK);
	autoclose int fd = process->root ? target_root_connect(process->root, path) : -1;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0)
		return fail(
			error,
			"cannot reach its diagnostics socket %s; is DOTNET_EnableDiagnostics 0?",
			path);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    (uint32_t)peer.pid != process->pid)
		return fail(error, "ignored %s: another process is listening on it", path);
	/* The map's appearance is the answer that counts, so none is waited for. */
	return send(fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) ||
	       fail(error, "cannot write to %s: %s", path, g_strerror(errno));
}

const struct runtime dotnet_runtime = {
	.name = "dotnet",
	.marker = "g_dacTable",
	.naming_switch = "add --enable-maps to jitprof, or start .NET with DOTNET_PerfMapEnabled=1",
	/* At the default granularity, .NET 10's jitdump breaks off in its second record. */
	.environment = { { "DOTNET_PerfMapEnabled", "1" },
			 { "DOTNET_PerfMapStubGranularity", "2" } },
	.ask_for_table = ask_for_table,
};
