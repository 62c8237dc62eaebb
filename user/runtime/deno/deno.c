/* Deno exports nothing of its V8, so it is named from its perf map. */
#include "user/runtime/runtime.h"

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
