#include "user/runtime/switches.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "user/process/proc_files.h"
#include "user/runtime/registry.h"

#define MIN_FREE_SPACE (32 * MIB)

const char *switch_directory(const struct environment_switch *setting)
{
	const char *chosen =
		setting->directory_variable ? g_getenv(setting->directory_variable) : NULL;

	return chosen ? chosen : TABLE_DIRECTORY;
}

/* Bun and Deno abort if they cannot write their table, and a file size limit kills any runtime. */
static bool can_write_tables(const char *directory)
{
	struct statvfs disk;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur != RLIM_INFINITY)
		return false;
	if (*directory != '/' || access(directory, W_OK | X_OK) || statvfs(directory, &disk))
		return false;
	return !disk.f_blocks || disk.f_bavail * disk.f_frsize >= MIN_FREE_SPACE;
}

static bool is_wanted(const struct environment_switch *setting, char *const *command)
{
	const char *name = setting->variables[0].name;

	/* Whoever sets the first variable, also through env or sh -c, has made the choice. */
	if (!name || g_getenv(name) || command_mentions(command, name))
		return false;
	if (!can_write_tables(switch_directory(setting)))
		return false;
	return !setting->suits || setting->suits(command);
}

GPtrArray *switches_for(char *const *command)
{
	GPtrArray *switches = g_ptr_array_new();

	for (size_t i = 0; runtime_at(i); i++) {
		if (is_wanted(&runtime_at(i)->environment, command))
			g_ptr_array_add(switches, (void *)&runtime_at(i)->environment);
	}
	return switches;
}

static void add_variables(GStrvBuilder *list, const struct environment_switch *setting,
			  const char *private_directory)
{
	for (size_t i = 0; i < G_N_ELEMENTS(setting->variables); i++) {
		if (setting->variables[i].name && !setting->variables[i].value &&
		    !private_directory)
			return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(setting->variables); i++) {
		const struct variable *variable = &setting->variables[i];

		if (!variable->name || g_getenv(variable->name))
			continue;

		g_autofree char *text =
			g_strconcat(variable->name, "=",
				    variable->value ? variable->value : private_directory, NULL);

		g_strv_builder_add(list, text);
	}
}

GStrv switches_environment(const GPtrArray *switches, const char *private_directory)
{
	g_autoptr(GStrvBuilder) list = g_strv_builder_new();

	for (guint i = 0; i < switches->len; i++)
		add_variables(list, switches->pdata[i], private_directory);
	return g_strv_builder_end(list);
}

static bool has_variable(const GString *environment, const struct variable *variable)
{
	g_autofree char *text = g_strconcat(variable->name, "=", variable->value, NULL);

	for (size_t at = 0; at < environment->len; at += strlen(environment->str + at) + 1) {
		if (!strcmp(environment->str + at, text))
			return true;
	}
	return false;
}

static bool matches(const char *pattern, const char *text)
{
	return pattern && g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool switches_caused(const GPtrArray *switches, uint32_t pid, const char *file_name)
{
	/* The environment comes last: if it is still there, the others were read whole. */
	g_autoptr(GString) arguments = proc_read(proc_open(pid, "cmdline", O_RDONLY));
	g_autoptr(GString) mappings = proc_read(proc_open(pid, "maps", O_RDONLY));
	g_autoptr(GString) environment = proc_read(proc_open(pid, "environ", O_RDONLY));

	if (!arguments || !mappings || !environment)
		return false;
	for (guint i = 0; i < switches->len; i++) {
		const struct environment_switch *setting = switches->pdata[i];

		if (!matches(setting->writer_pattern, mappings->str) &&
		    !matches(setting->file_pattern, file_name))
			continue;
		if (setting->flag &&
		    memmem(arguments->str, arguments->len, setting->flag, strlen(setting->flag)))
			return false;
		return has_variable(environment, &setting->variables[0]);
	}
	return false;
}
