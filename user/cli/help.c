#include "user/cli/help.h"

#include <stdio.h>
#include <stdlib.h>

#include "resolve/base/embed.h"
#include "user/cli/messages.h"
#include "user/cli/suggestions.h"
#include "user/format/registry.h"

#define HELP_COLUMN 24
#define HELP_WIDTH 100
#define USAGE_WIDTH 38

EMBED(troubleshooting_page, "docs/", "troubleshooting.md");

static const char usage[] =
	"Usage:\n"
	"  jitprof [OPTIONS] -p PID|NAME[,...]    these processes and their descendants\n"
	"  jitprof [OPTIONS] -a [--native]        every JIT process; with --native, every process\n"
	"  jitprof [OPTIONS] --cgroup PATH        every process under this cgroup (v2)\n"
	"  jitprof [OPTIONS] -- COMMAND [ARG...]  start it, and follow its children\n";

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
	g_auto(GStrv) words = g_strsplit_set(help, " \n", -1);
	int column = kind->letter ? printf("  -%c, ", kind->letter) : printf("      ");

	column += printf("--%s%s%s", kind->name, kind->value ? " " : "", kind->value ?: "");
	for (char **word = words; *word; word++) {
		if (word == words ? column >= HELP_COLUMN : column + strlen(*word) >= HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%s", MAX(HELP_COLUMN - column, 1), "", *word);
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

static void print_examples(const struct command *command)
{
	g_auto(GStrv) lines = g_strsplit(command->examples, "\n", -1);

	puts("\nExamples:");
	for (char **line = lines; *line; line++)
		printf("  %s\n", *line);
}

static void print_overview(void)
{
	fputs(usage, stdout);
	for (const struct command *command = commands; command->name; command++) {
		g_autofree char *call =
			g_strjoin(" ", "jitprof", command->name, command->operands, NULL);

		printf("  %-*s %s\n", USAGE_WIDTH, call, command->summary);
	}
	print_section("Options:", OPTIONS_SAMPLING | OPTIONS_OUTPUT);
	print_section("For agent, which samples at 19 Hz:", OPTIONS_AGENT);
	print_section("For report and diff:", OPTIONS_INPUT);
	puts("\nWith neither -o nor -f, a recording saves jitprof.pb.gz and prints the text view.");
}

/* Those that only this command has come first. */
static void print_options_of(const struct command *command)
{
	unsigned int common = command_find(NULL)->option_groups;
	unsigned int own = command->option_groups & ~common;

	puts("\nOptions:");
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (kind->help && (kind->groups & own))
			print_option(kind);
	}
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (kind->help && !(kind->groups & own) && (kind->groups & command->option_groups))
			print_option(kind);
	}
}

void print_help(const struct command *command)
{
	if (command->name)
		printf("Usage: jitprof %s %s\n\n%s", command->name, command->operands,
		       command->description);
	else
		print_overview();
	if (command->name && command->run != help_command)
		print_options_of(command);
	print_examples(command);
}

bool check_not_a_typo(const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	/* Other profilers have such a command. */
	if (!strcmp(word, "record"))
		return fail(error, "recording needs no command; leave out 'record'");
	for (const struct command *command = commands; command->name; command++)
		g_ptr_array_add(names, (char *)command->name);

	const char *nearest = nearest_word(word, names);

	return !nearest || fail(error, "unknown command '%s'; did you mean '%s'?", word, nearest);
}

int help_command(struct options *options)
{
	const char *topic = options->operands->len ? options->operands->pdata[0] : NULL;
	const struct command *command = command_find(topic);
	GError *error = NULL;

	if (!g_strcmp0(topic, "troubleshooting")) {
		fputs(troubleshooting_page, stdout);
	} else if (!topic || command->name || !strcmp(topic, "record")) {
		print_help(command);
	} else {
		if (check_not_a_typo(topic, &error))
			fail(&error, "there is no help on '%s'", topic);
		return exit_with_usage(error);
	}
	return EXIT_SUCCESS;
}
