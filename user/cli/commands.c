#include "user/cli/commands.h"

const struct command commands[] = {
	{ .name = "agent",
	  .option_groups = OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_AGENT,
	  .run = agent_command },
	{ .name = "report",
	  .option_groups = OPTIONS_INPUT | OPTIONS_OUTPUT,
	  .run = report_command },
	{ .name = "diff", .option_groups = OPTIONS_INPUT | OPTIONS_OUTPUT, .run = diff_command },
	{ .name = "top",
	  .option_groups = OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT,
	  .run = top_command },
	{ .name = "resolve", .option_groups = OPTIONS_JSON, .run = resolve_command },
	{ .name = "doctor", .option_groups = OPTIONS_PIDS, .run = doctor_command },
	{ .option_groups = OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT,
	  .run = record_command },
};
