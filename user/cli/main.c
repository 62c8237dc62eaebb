#include <stdio.h>
#include <stdlib.h>

#include "user/cli/commands.h"
#include "user/cli/messages.h"
#include "user/cli/option_checks.h"

struct command {
	const char *name;
	unsigned int option_groups;
	int (*run)(struct options *options);
};

/* The one with no name is the default. */
static const struct command commands[] = {
	{ "agent", OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_AGENT, agent_command },
	{ "report", OPTIONS_INPUT | OPTIONS_OUTPUT | OPTIONS_SPAN, report_command },
	{ "diff", OPTIONS_INPUT | OPTIONS_OUTPUT, diff_command },
	{ "top", OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT, top_command },
	{ "resolve", OPTIONS_JSON, resolve_command },
	{ "doctor", OPTIONS_PIDS, doctor_command },
	{ NULL, OPTIONS_PIDS | OPTIONS_SAMPLING | OPTIONS_OUTPUT, record_command },
};

static const char usage[] =
	"Usage:\n"
	"  jitprof [OPTIONS] -p PID[,PID...]      these processes and their descendants\n"
	"  jitprof [OPTIONS] -a [--native]        every JIT process; with --native, every process\n"
	"  jitprof [OPTIONS] --cgroup PATH        every process under this cgroup (v2)\n"
	"  jitprof [OPTIONS] -- COMMAND [ARG...]  start it, and follow its children\n"
	"  jitprof top [OPTIONS] TARGET           a live table, for any of those targets\n"
	"  jitprof agent [OPTIONS] TARGET         always on: a profile for each interval\n"
	"  jitprof report FILE|DIR... [-f] [-o]   view saved pprof or folded files, merged\n"
	"  jitprof diff BEFORE AFTER [-f] [-o]    compare two of them, by shares\n"
	"  jitprof resolve MAP|PID [ADDRESS...]   name addresses (--json), or filter stdin to stdout\n"
	"  jitprof doctor [-p PID]                check the host, and say what would help a process\n"
	"\n"
	"Options:\n"
	"  -d, --duration TIME   30, 0.5, 90s, 2m; default: until Ctrl-C or until the targets end\n"
	"  -F, --frequency HZ    default: 99, or 999 for a command; for alloc, a ceiling: 4999\n"
	"  -e, --event NAME      cpu (default); wall, for every thread, running or not; alloc, for bytes\n"
	"                        allocated in HotSpot and Node; or a perf event such as page-faults\n"
	"      --state S[,S]     of wall time, only: running, runnable, sleeping, io or off-cpu\n"
	"  -o, --output FILE     repeatable; .pb.gz .pprof .folded .html .txt choose the format; - is stdout\n"
	"  -f, --format NAME     text, folded, pprof, html, tiers or asm: for stdout and for other extensions\n"
	"      --split KEY[,KEY] keep apart by pid, thread, tier, line, kind or state\n"
	"      --depth N|all     of the engine functions under each tier in -f tiers; default: 1\n"
	"      --function REGEX  what -f asm shows; default: the ten hottest\n"
	"      --asm             keep the machine code of hot functions; -f asm implies it\n"
	"      --stats FILE      write the quality counters as JSON\n"
	"      --map FILE        another JIT table for a single target\n"
	"      --no-env          do not set the variables that make a command's runtime name its code\n"
	"      --enable-maps     ask running .NET processes to start their perf maps\n"
	"      --precise         exact inlined leaves and lines in a running JVM; sets a flag in it\n"
	"      --dwarf           read lines and inlined functions in libc too; for agent, in any native code\n"
	"      --debuginfod      fetch debug files from the servers in DEBUGINFOD_URLS\n"
	"      --unwind fp       walk frame pointers in the kernel, so that no stack bytes leave it\n"
	"      --buffer SIZE     of each ring buffer; default: 8m, or 2m for agent\n"
	"      --force           run on a kernel that is too old, or known to deadlock\n"
	"  -v, --verbose         show libbpf's messages, the verifier's log and a sample's cost\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"For agent, which samples at 19 Hz:\n"
	"      --interval TIME   default: 10s\n"
	"      --dir DIR         save each interval there\n"
	"      --keep AGE|SIZE   bound the directory: 90m, 7d, 500M, or 7d,2G; default: 1G\n"
	"      --push URL        send each interval to a Pyroscope server\n"
	"      --label KEY=VALUE repeatable\n"
	"      --tenant ID       for the X-Scope-OrgID header\n"
	"      --token-file FILE a bearer token; or set JITPROF_TOKEN\n"
	"      --basic-auth-file FILE\n"
	"                        USER:PASSWORD; or set JITPROF_BASIC_AUTH\n"
	"      --ca-file FILE    the certificates to trust\n"
	"      --spool DIR       where profiles wait for the server\n"
	"      --spool-size SIZE default: 256M\n"
	"\n"
	"For report and diff:\n"
	"      --value TYPE      which of a pprof file's sample types to show, such as alloc_space\n"
	"\n"
	"For report:\n"
	"      --since TIME      only profiles that started then or later: 10m (ago), 14:30, or ISO 8601\n"
	"      --until TIME      only those that started before\n"
	"\n"
	"With neither -o nor -f, a recording saves jitprof.pb.gz and prints the text view.\n";

int main(int argc, char **argv)
{
	const struct command *command = commands;
	struct options options;
	GError *error = NULL;
	int status = EXIT_SUCCESS;

	while (command->name && g_strcmp0(command->name, argv[1]) != 0)
		command++;

	int skipped = command->name ? 1 : 0;

	if (!options_parse(&options, command->option_groups, argc - skipped, argv + skipped,
			   &error) ||
	    (!options.wants_help &&
	     !options_check_effect(&options, command->option_groups, &error)))
		status = exit_with_usage(error);
	else if (options.wants_help)
		fputs(usage, stdout);
	else if (options.wants_version)
		puts("jitprof " JITPROF_VERSION);
	else
		status = command->run(&options);
	options_clear(&options);
	return status;
}
