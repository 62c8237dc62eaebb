/* Runtimes whose frames the common steps handle, so that only their switches need telling. */
#include "user/runtime/runtimes.h"
#include "user/unwind/cfi.h"

static bool is_deno(const struct mapped_file *file)
{
	return !strcmp(mapped_file_short_name(file), "deno");
}

static bool wants_no_v8_log(char *const *command)
{
	return !command_mentions(command, "--v8-flags") ||
	       !(command_mentions(command, "--prof") || command_mentions(command, "--log"));
}

const struct runtime deno_runtime = {
	.name = "v8",
	.recognises = is_deno,
	.naming_switch =
		"start Deno with --v8-flags=--perf-basic-prof,--interpreted-frames-native-stack",
	.environment = {
		/* V8 also starts a log. "+" is a file with no name; /dev/null would send it to stdout. */
		.variables = { { "DENO_V8_FLAGS", "--perf-basic-prof,--interpreted-frames-native-stack,--logfile=+,--no-logfile-per-isolate" } },
		.suits = wants_no_v8_log,
		.writer_pattern = "/deno$",
		.flag = "--perf-",
	},
};

/* jitprof does not set the switch, which slows calls and makes deep recursion fail. */
const struct runtime cpython_runtime = {
	.name = "cpython",
	.marker = "_PyRuntime",
	.may_not_generate_code = true,
	.naming_switch = "start Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1",
	.generates_code_only_for_table = true,
	.cause_of_gaps =
		"its table does not list that code; with -X perf_jit, Python writes the last entries only at exit, so use -X perf",
};

/* A task's stack starts in a function whose unwind information gives no usable rule. */
static bool step_in_julia(void *state G_GNUC_UNUSED, struct unwinder *unwinder G_GNUC_UNUSED,
			  struct cursor *cursor G_GNUC_UNUSED, struct frame *frame, enum step *step)
{
	struct mapped_file *file = frame_file(frame);
	struct native_symbol symbol;

	if (!file || file->runtime != &julia_runtime || cfi_rule_in_file(file, frame->file_address))
		return false;
	native_names_find(file->names, frame->file_address, &symbol);

	g_autofree char *name = symbol.name;

	if (g_strcmp0(name, "start_task") != 0)
		return false;
	*step = STEP_ROOT;
	return true;
}

const struct runtime julia_runtime = {
	.name = "julia",
	.marker = "ijl_gc_collect",
	.naming_switch = "start Julia with ENABLE_JITPROFILING=1",
	.environment = { .variables = { { "ENABLE_JITPROFILING", "1" }, { "JITDUMPDIR", NULL } } },
	.step = step_in_julia,
};

const struct runtime mono_runtime = {
	.name = "mono",
	.marker = "mono_pmip",
	.naming_switch =
		"start Mono with --jitmap; it writes its map 4 KiB at a time, and the rest at exit",
	.cause_of_gaps = "Mono writes its map 4 KiB at a time, and the rest at exit; record until it exits",
	.environment = {
		.variables = { { "MONO_ENV_OPTIONS", "--jitmap" } },
		.writer_pattern = "/(mono(-sgen|-boehm)?|libmono[^/]*)$",
		.flag = "--jitmap",
	},
};

const struct runtime postgresql_runtime = {
	.name = "postgresql",
	.marker = "jit_profiling_support",
	.may_not_generate_code = true,
	.naming_switch = "set jit_profiling_support=on for new PostgreSQL sessions",
};

const struct runtime luajit_runtime = {
	.name = "luajit",
	.marker = "luaJIT_setmode",
	.naming_switch = "LuaJIT names its traces only if it is built with -DLUAJIT_USE_PERFTOOLS",
};

const struct runtime pypy_runtime = {
	.name = "pypy",
	.marker = "pypy_main_startup",
	.naming_switch = "PyPy 7.3.11 writes no perf map; in a build that does, set PYPYPERFMAP=1",
};
