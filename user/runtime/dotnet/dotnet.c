/* .NET, which can be asked over its diagnostics socket to start its perf map. */
#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "user/process/proc_files.h"
#include "user/runtime/dotnet/processor.h"
#include "user/runtime/runtime.h"
#include "user/unwind/code_reader.h"

#define COMMAND_SET_PROCESS 4
#define COMMAND_ENABLE_PERF_MAP 5
#define MAP_AND_JITDUMP 1
#define OSR_SUFFIX "[OptimizedTier1OSR]"
#define OLDER_SWITCH "COMPlus_PerfMapEnabled"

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

static bool has_epilogue(const struct cursor *cursor, const struct frame *frame)
{
	struct code_reader code;

	code_reader_init(&code, cursor, frame);

	struct rule *rule = arch_rule_from_epilogue(&code.code, cursor_pc(cursor),
						    frame->code->start + frame->code->size, false);
	bool is_found = rule;

	rule_free(rule);
	return is_found;
}

/*
 * On-stack replacement enters the optimised code as if the unoptimised code had called it, and the
 * two share one frame. An epilogue leaves all of it. A prologue leads only to that false call.
 */
static bool step_frame(void *state G_GNUC_UNUSED, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	if (!frame->code || !g_str_has_suffix(frame->code->name, OSR_SUFFIX))
		return false;

	const struct cursor callee = *cursor;
	size_t method_length = strlen(frame->code->name) - strlen(OSR_SUFFIX);

	*step = unwinder_step(unwinder, cursor, frame);
	if (*step != STEP_CALLER)
		return true;

	struct frame caller =
		frame_locate(cursor->process, cursor_pc(cursor) - 1, &cursor->snapshot->moment);
	uint64_t pointer;

	/* This may be true recursion. A prologue cannot give a replaced frame pointer back. */
	if (!caller.code || strncmp(caller.code->name, frame->code->name, method_length) != 0 ||
	    (cursor_get(cursor, CPU_FP, &pointer) && has_epilogue(&callee, frame)))
		return true;

	uint64_t size = dotnet_frame_size(cursor, &caller);

	cursor_set(cursor, CPU_FP, cursor_sp(cursor) + size);
	cursor->known_registers &= ~CALLEE_SAVED_REGISTERS | REGISTER_BIT(CPU_FP);
	if (!size || !cursor_follow_frame_pointer(cursor) ||
	    !code_stepper_is_return_address(unwinder_code_stepper(unwinder), &callee,
					    cursor_pc(cursor)))
		*step = STEP_FAILED;
	return true;
}

static bool has_no_older_switch(char *const *command)
{
	return !g_getenv(OLDER_SWITCH) && !command_mentions(command, OLDER_SWITCH);
}

const struct runtime dotnet_runtime = {
	.name = "dotnet",
	.marker = "g_dacTable",
	.naming_switch = "add --enable-maps to jitprof, or start .NET with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
	.unnamed_frame_hint = "a map that starts late leaves out the precompiled code that has run before; start .NET with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
	.environment = {
		/*
		 * At the default granularity .NET 10.0.0 lists blocks of stubs. That breaks its jitdump
		 * off, and is done under a lock that can deadlock with the collector.
		 */
		.variables = { { "DOTNET_PerfMapEnabled", "1" }, { "DOTNET_PerfMapStubGranularity", "2" } },
		.suits = has_no_older_switch,
		.directory_variable = "DOTNET_PerfMapJitDumpPath",
		.writer_pattern = "/libcoreclr\\.so$|/memfd:doublemapper",
	},
	.ask_for_table = ask_for_table,
	.step = step_frame,
};
