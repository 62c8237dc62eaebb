#include "user/runtime/dotnet/diagnostics.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "user/process/proc_files.h"

#define COMMAND_SET_PROCESS 4
#define COMMAND_ENABLE_PERF_MAP 5
#define MAP_AND_JITDUMP 1
#define FRAGILE_VERSION 10
#define STUB_SETTING "DOTNET_PerfMapStubGranularity"

struct __attribute__((packed)) request {
	char magic[14];
	uint16_t size;
	uint8_t command_set;
	uint8_t command;
	uint16_t reserved;
	uint32_t table_kind;
};

static bool send_request(struct process *process, GError **error)
{
	const struct request request = {
		.magic = "DOTNET_IPC_V1",
		.size = sizeof(request),
		.command_set = COMMAND_SET_PROCESS,
		.command = COMMAND_ENABLE_PERF_MAP,
		.table_kind = MAP_AND_JITDUMP,
	};
	uint64_t started_at = process->facts.start_time + process_clock_offsets(process).boottime;
	g_autofree char *directory = process_getenv(process, "TMPDIR");
	g_autofree char *path = g_strdup_printf("%s/dotnet-diagnostic-%u-%" PRIu64 "-socket",
						directory && *directory ? directory : "/tmp",
						process->facts.inner_pid, started_at / CLOCK_TICK);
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

/*
 * Version 10 lists blocks of stubs under a lock that can deadlock with the collector, unless it is
 * set to list single stubs. It can also crash if it is asked while it starts.
 */
bool clr_ask_for_table(void *state, GError **error)
{
	const struct clr *clr = state;

	if (clr->build.major != FRAGILE_VERSION && clr->build.major)
		return send_request(clr->process, error);

	g_autofree char *stubs = process_getenv(clr->process, STUB_SETTING);

	if (g_strcmp0(stubs, "2") != 0)
		return fail(
			error,
			"not asked for its perf map, which can deadlock .NET 10 unless it was started with " STUB_SETTING
			"=2");
	if (clr->refusal)
		return fail(
			error,
			"not asked for its perf map, which can crash a .NET 10 that is starting");
	return clr->has_run_managed_code && send_request(clr->process, error);
}
