#include "user/cli/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "resolve/base/printable.h"

#define ERASE_LINE "\r\033[K"

static bool progress_is_shown;
static const char *command_name;

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *safe = printable_vprintf(format, arguments);

	va_end(arguments);
	clear_progress();
	fprintf(stderr, "jitprof: %s\n", safe);
}

void say_notes(GStrv notes)
{
	bool has_hint = false;

	for (; *notes; notes++) {
		say("%s", *notes);
		has_hint |= g_str_has_prefix(*notes, "hint");
	}
	if (has_hint)
		say("for more on this, run: jitprof help troubleshooting");
}

void set_command_name(const char *name)
{
	command_name = name;
}

int exit_with_failure(GError *error)
{
	say("%s", error->message);
	g_error_free(error);
	return EXIT_FAILURE;
}

int exit_with_usage(GError *error)
{
	say("%s%s jitprof %s%s--help", error->message,
	    g_str_has_suffix(error->message, "?") ? " See" : "; see", command_name ?: "",
	    command_name ? " " : "");
	g_error_free(error);
	return EXIT_USAGE;
}

void show_progress(const char *format, ...)
{
	va_list arguments;

	if (!isatty(STDERR_FILENO))
		return;
	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	fprintf(stderr, ERASE_LINE "jitprof: %s\r", text);
	progress_is_shown = true;
}

void clear_progress(void)
{
	if (progress_is_shown)
		fputs(ERASE_LINE, stderr);
	progress_is_shown = false;
}
