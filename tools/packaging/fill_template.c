/* Prints a template of the man page or of the completion, with the options filled in. */
#include <stdio.h>
#include <stdlib.h>

#include "user/cli/commands.h"
#include "user/cli/help.h"

static const char *section_of(const struct option_kind *kind)
{
	if (kind->groups == ANY_COMMAND)
		return "@OTHER_OPTIONS@";
	if (kind->groups & (OPTIONS_PIDS | OPTIONS_SAMPLING))
		return kind->is_in_usage ? "@TARGETS@" : "@SAMPLING_OPTIONS@";
	if (kind->groups & OPTIONS_OUTPUT)
		return "@OUTPUT_OPTIONS@";
	return kind->groups & OPTIONS_AGENT ? "@AGENT_OPTIONS@" : "@OTHER_OPTIONS@";
}

static void print_man_entry(const struct option_kind *kind)
{
	g_autoptr(GRegex) option = g_regex_new("(?<= )--?[a-z][a-z-]*", 0, 0, NULL);
	g_autofree char *help = option_help(kind);
	g_autoptr(GString) entry = g_string_new(".TP\n");

	/* A text that starts with the name of an event or a format keeps its case. */
	if (!kind->list)
		*help = g_ascii_toupper(*help);

	g_autofree char *text = g_strconcat(help, *help ? "." : "", *help && kind->more ? "\n" : "",
					    kind->more, NULL);
	g_autofree char *bold = g_regex_replace(option, text, -1, 0, "\\\\fB\\0\\\\fR", 0, NULL);

	if (kind->letter)
		g_string_append_printf(entry, "\\fB-%c\\fR, ", kind->letter);
	g_string_append_printf(entry, "\\fB--%s\\fR", kind->name);
	if (kind->value)
		g_string_append_printf(entry, " \\fI%s\\fR", kind->value);
	g_string_append_printf(entry, "\n%s", bold);
	g_string_replace(entry, "-", "\\-", 0);
	puts(entry->str);
}

static void print_options_of(const struct command *command)
{
	printf("\t%s) echo", command->name ?: "*");
	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (!(kind->groups & command->option_groups))
			continue;
		if (kind->letter)
			printf(" -%c", kind->letter);
		printf(" --%s", kind->name);
	}
	puts(" ;;");
}

static void print_choices_of(const struct option_kind *kind)
{
	g_autofree char *choices = kind->list ? kind->list() : g_strdup(kind->choices);

	if (!choices)
		return;
	putchar('\t');
	if (kind->letter)
		printf("-%c | ", kind->letter);
	printf("--%s) echo %s ;;\n", kind->name, g_strdelimit(choices, ",", ' '));
}

static void print_line(const char *line)
{
	g_autofree char *diff_formats = format_names(0, true, " ");
	g_autoptr(GString) names = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(line);
	const struct command *command = commands;

	for (const struct option_kind *kind = option_kinds; kind->name; kind++) {
		if (!strcmp(line, section_of(kind)))
			print_man_entry(kind);
		if (strstr(line, "# @CHOICES@"))
			print_choices_of(kind);
	}
	do {
		if (strstr(line, "# @OPTIONS@"))
			print_options_of(command);
		g_string_append_printf(names, " %s", command->name ?: "");
	} while ((command++)->name);
	g_string_replace(text, "@VERSION@", JITPROF_VERSION, 0);
	g_string_replace(text, "@COMMANDS@", g_strstrip(names->str), 0);
	g_string_replace(text, "@DIFF_FORMATS@", g_strdelimit(diff_formats, ",", ' '), 0);
	if (!g_str_has_suffix(text->str, "@"))
		puts(text->str);
}

int main(void)
{
	g_autofree char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, stdin) > 0)
		print_line(g_strchomp(line));
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
