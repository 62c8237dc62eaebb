#include "user/cli/commands.h"

#define TARGETS_USAGE                                                                              \
	"\nA TARGET is -p PID|NAME[,...], -a [--native], --cgroup PATH or -- COMMAND [ARG...].\n"

const struct command commands[] = {
	{ .name = "top",
	  .option_groups = OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT,
	  .run = top_command,
	  .operands = "[OPTIONS] TARGET",
	  .summary = "a live table, for any of those targets",
	  .description = "Shows the busiest functions while they run.\n" TARGETS_USAGE,
	  .examples = "sudo jitprof top -p node --own\n"
		      "sudo jitprof top -a --callers 'JSON.parse'" },
	{ .name = "agent",
	  .option_groups = OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_AGENT,
	  .run = agent_command,
	  .operands = "[OPTIONS] TARGET",
	  .summary = "always on: a profile for each interval",
	  .description =
		  "Samples at 19 Hz without end, and saves or sends a profile for each interval.\n" TARGETS_USAGE,
	  .examples = "sudo jitprof agent -a --dir /var/lib/jitprof --keep 7d,2G\n"
		      "sudo jitprof agent -a --otlp http://collector:4318 --metrics 9464\n"
		      "sudo jitprof agent -a --push https://pyroscope:4040 --token-file token" },
	{ .name = "report",
	  .option_groups = OPTIONS_INPUT | OPTIONS_OUTPUT,
	  .run = report_command,
	  .operands = "[OPTIONS] FILE|DIR...",
	  .summary = "view pprof, folded or .cpuprofile files, merged",
	  .description =
		  "Merges saved profiles, and shows them or converts them. It needs no root.\n",
	  .examples = "jitprof report jitprof.pb.gz -o profile.html\n"
		      "jitprof report jitprof.pb.gz --own --callers render\n"
		      "jitprof report /var/lib/jitprof --since 10m --label service_name=shop" },
	{ .name = "diff",
	  .option_groups = OPTIONS_INPUT | OPTIONS_OUTPUT,
	  .run = diff_command,
	  .operands = "[OPTIONS] BEFORE AFTER",
	  .summary = "compare two of them, by shares",
	  .description =
		  "Shows which functions have gained or lost share between two files or directories.\n",
	  .examples = "jitprof diff old.pb.gz new.pb.gz\n"
		      "jitprof diff monday/ tuesday/ --own -o changes.html" },
	{ .name = "resolve",
	  .option_groups = OPTIONS_JSON,
	  .run = resolve_command,
	  .operands = "MAP|PID [ADDRESS...]",
	  .summary = "name addresses (--json), or filter stdin to stdout",
	  .description =
		  "Names addresses of generated code from a perf map, a jitdump or a running process.\n"
		  "Without addresses, it names those in the text on standard input.\n",
	  .examples = "jitprof resolve /tmp/perf-1234.map 7f0068006790\n"
		      "gdb -p 1234 -batch -ex bt | jitprof resolve 1234" },
	{ .name = "doctor",
	  .option_groups = OPTIONS_PIDS,
	  .run = doctor_command,
	  .operands = "[-p PID|NAME]",
	  .summary = "check the host, and say what would help a process",
	  .description =
		  "Checks the kernel and your privileges, and says what would improve a process's profile.\n",
	  .examples = "sudo jitprof doctor\n"
		      "sudo jitprof doctor -p java" },
	{ .name = "help",
	  .option_groups = OPTIONS_HELP,
	  .run = help_command,
	  .operands = "[TOPIC]",
	  .summary = "explain a command, or troubleshooting",
	  .description = "Explains a command, or prints the manual's page on troubleshooting.\n",
	  .examples = "jitprof help agent\n"
		      "jitprof help troubleshooting | less" },
	{ .option_groups = OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT,
	  .run = record_command,
	  .examples = "sudo jitprof -p 1234 -d 30\n"
		      "sudo jitprof -a -d 30 -o machine.html\n"
		      "sudo jitprof -e wall -o app.html -- node app.js" },
};

const struct command *command_find(const char *name)
{
	const struct command *command = commands;

	while (command->name && g_strcmp0(command->name, name) != 0)
		command++;
	return command;
}
