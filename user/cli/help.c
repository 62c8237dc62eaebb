#include "user/cli/help.h"

#include <stdio.h>

#include "user/format/registry.h"

#define HELP_COLUMN 24

static const char usage[] =
	"Usage:\n"
	"  jitprof [OPTIONS] -p PID|NAME[,...]    these processes and their descendants\n"
	"  jitprof [OPTIONS] -a [--native]        every JIT process; with --native, every process\n"
	"  jitprof [OPTIONS] --cgroup PATH        every process under this cgroup (v2)\n"
	"  jitprof [OPTIONS] -- COMMAND [ARG...]  start it, and follow its children\n"
	"  jitprof top [OPTIONS] TARGET           a live table, for any of those targets\n"
	"  jitprof agent [OPTIONS] TARGET         always on: a profile for each interval\n"
	"  jitprof report FILE|DIR... [-f] [-o]   view pprof, folded or .cpuprofile files, merged\n"
	"  jitprof diff BEFORE AFTER [-f] [-o]    compare two of them, by shares\n"
	"  jitprof resolve MAP|PID [ADDRESS...]   name addresses (--json), or filter stdin to stdout\n"
	"  jitprof doctor [-p PID|NAME]           check the host, and say what would help a process\n";

char *option_help(const struct option_kind *kind)
{
	g_autofree char *formats = format_names(0, false, " or ");
	g_autofree char *extensions = format_extensions(" and ");
	GString *help = g_string_new(kind->help);

	g_string_replace(help, "{formats}", formats, 0);
	g_string_replace(help, "{extensions}", extensions, 0);
	return g_string_free(help, FALSE);
}

static void print_option(const struct option_kind *kind)
{
	g_autofree char *help = option_help(kind);
	g_auto(GStrv) lines = g_strsplit(help, "\n", -1);
	int column = kind->letter ? printf("  -%c, ", kind->letter) : printf("      ");

	column += printf("--%s%s%s", kind->name, kind->value ? " " : "", kind->value ?: "");
	for (char **line = lines; *line; line++) {
		if (column >= HELP_COLUMN) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%s", HELP_COLUMN - column, "", *line);
	}
	putchar('\n');
}

static void print_section(const char *heading, unsigned int groups)
{
	printf("\n%s\n", heading);
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		/* The options of every command stand once, with those for sampling. */
		unsigned int own = kind->groups == ANY_COMMAND ? OPTIONS_SAMPLING : kind->groups;

		if ((own & groups) && !kind->is_in_usage)
			print_option(kind);
	}
}

void print_help(void)
{
	fputs(usage, stdout);
	print_section("Options:", OPTIONS_SAMPLING | OPTIONS_OUTPUT);
	print_section("For agent, which samples at 19 Hz:", OPTIONS_AGENT);
	print_section("For report and diff:", OPTIONS_INPUT);
	puts("\nWith neither -o nor -f, a recording saves jitprof.pb.gz and prints the text view.");
}
