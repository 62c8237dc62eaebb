#include "user/service/command_line.h"

#include <unistd.h>

#define MAX_COMMAND_LINE (256 * KIB)

/* Each list has spaces around its words. */
struct launcher {
	const char *names;
	const char *inline_code; /* after these there is no script, only the program's arguments */
	const char *with_value;
	const char *without_value; /* long options; a short one is taken to have none */
	const char *subcommands;
	char module_option; /* its value stands for the script */
};

static const struct launcher launchers[] = {
	{ .names = " java ",
	  .with_value = " -cp -classpath --class-path -p --module-path --upgrade-module-path "
			"--add-opens --add-modules --add-exports --add-reads --patch-module "
			"--limit-modules --enable-native-access --source ",
	  .without_value = " --enable-preview --module --show-version " },
	{ .names = " node nodejs ",
	  .inline_code = " -e --eval -p --print -pe ",
	  .with_value = " -r --require --import --loader --experimental-loader -C --conditions "
			"--title --env-file --input-type --inspect-port ",
	  .without_value = " --enable-source-maps --no-warnings --no-deprecation --inspect " },
	{ .names = " bun ",
	  .inline_code = " -e --eval -p --print ",
	  .with_value = " -r --preload -c --config --cwd -d -l ",
	  .subcommands = " run " },
	{ .names = " deno ",
	  .inline_code = " eval ",
	  .with_value = " --preload -c --config -L ",
	  .subcommands = " run serve " },
	{ .names = " python pypy ",
	  .inline_code = " -c ",
	  .with_value = " -W -X ",
	  .module_option = 'm' },
	{ .names = " ruby ",
	  .inline_code = " -e ",
	  .with_value = " -r -I -C -E ",
	  .without_value = " --yjit --zjit --jit " },
	{ .names = " php ", .inline_code = " -r -R -B -E -S ", .with_value = " -d -c -z -t " },
	{ .names = " perl ", .inline_code = " -e -E ", .with_value = " -I -M -m " },
	{ .names = " luajit ", .inline_code = " -e ", .with_value = " -l -j " },
	{ .names = " julia ", .inline_code = " -e -E --eval ", .with_value = " -t -p -J -L -C " },
	{ .names = " dotnet mono ", .subcommands = " exec " },
};

static const char script_extensions[] = " js mjs cjs ts mts py rb php pl lua jl java jar dll exe ";

static bool is_in(const char *list, const char *word)
{
	g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);

	return list && !strchr(word, ' ') && strstr(list, spaced);
}

GPtrArray *command_line_read(int fd)
{
	autoclose int owned = fd;
	g_autofree char *text = g_malloc(MAX_COMMAND_LINE + 1);
	ssize_t size = read(owned, text, MAX_COMMAND_LINE);
	GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);

	text[MAX(size, 0)] = '\0';
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(text + at) + 1)
		g_ptr_array_add(arguments, g_strdup(text + at));
	return arguments;
}

char *executable_name(const char *link)
{
	g_autofree char *path = g_file_read_link(link, NULL);

	if (!path)
		return NULL;
	if (g_str_has_suffix(path, " (deleted)"))
		*strrchr(path, ' ') = '\0';
	return g_path_get_basename(path);
}

char *without_version(const char *program)
{
	size_t length = strlen(program);

	while (length && strchr("0123456789.", program[length - 1]))
		length--;
	return g_strndup(program, length);
}

static const struct launcher *launcher_called(const char *program)
{
	g_autofree char *bare = without_version(program);

	for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
		if (is_in(launchers[i].names, bare))
			return &launchers[i];
	}
	return NULL;
}

bool is_launcher(const char *program)
{
	return launcher_called(program);
}

/* Short options can be joined, as in -uc. Returns the rest from the first that takes a value. */
static const char *first_with_value(const struct launcher *launcher, const char *argument)
{
	/* Only Java and .NET have no inline code, and their options are words after one dash. */
	if (argument[0] != '-' || !launcher->inline_code)
		return "";
	for (const char *next = argument + 1; g_ascii_isalnum(*next); next++) {
		const char option[] = { '-', *next, '\0' };

		if (is_in(launcher->inline_code, option) || is_in(launcher->with_value, option) ||
		    *next == launcher->module_option)
			return next;
	}
	return "";
}

/* A long option can have its code after a sign. */
static bool starts_inline_code(const struct launcher *launcher, const char *argument)
{
	g_autofree char *name = g_strndup(argument, strcspn(argument, "="));
	const char joined[] = { '-', *first_with_value(launcher, argument), '\0' };

	return !strcmp(argument, "-") || is_in(launcher->inline_code, name) ||
	       is_in(launcher->inline_code, joined);
}

static bool may_have_value(const struct launcher *launcher, const char *argument)
{
	return g_str_has_prefix(argument, "--") && argument[2] && !strchr(argument, '=') &&
	       !is_in(launcher->without_value, argument);
}

static bool has_script_extension(const char *argument)
{
	const char *dot = strrchr(argument, '.');

	return dot && is_in(script_extensions, dot + 1);
}

struct script command_line_script(const char *program, const GPtrArray *arguments)
{
	const struct launcher *launcher = launcher_called(program);
	bool is_in_doubt = false;

	for (guint i = 1; launcher && i < arguments->len; i++) {
		const char *argument = arguments->pdata[i];
		const char *joined = first_with_value(launcher, argument);
		bool is_module = *joined && *joined == launcher->module_option;

		if (starts_inline_code(launcher, argument))
			break;
		if (is_module && joined[1])
			return (struct script){ .text = joined + 1, .is_certain = true };
		if (is_in(launcher->with_value, argument) || (strlen(joined) == 1 && !is_module)) {
			i++;
			is_in_doubt = false;
		} else if (strchr("-@", *argument) || is_in(launcher->subcommands, argument)) {
			/* Java's file of arguments may hold the main class. */
			is_in_doubt = may_have_value(launcher, argument) || *argument == '@';
		} else {
			return (struct script){
				.text = argument,
				.is_certain = !is_in_doubt || has_script_extension(argument),
			};
		}
	}
	return (struct script){ 0 };
}
