#include "user/cli/process_names.h"

#include <fcntl.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/process/proc_files.h"
#include "user/process/program_name.h"
#include "user/service/command_line.h"

#define MAX_LISTED_PIDS 10

/* A script goes with or without its extension, and a class with or without its package. */
static bool script_is_called(const char *script, const char *name)
{
	g_autofree char *file = g_path_get_basename(script);
	char *dot = strrchr(file, '.');

	if (!strcmp(script, name) || !strcmp(file, name))
		return true;
	if (dot && g_ascii_isupper(dot[1]))
		return !strcmp(dot + 1, name);
	if (dot)
		*dot = '\0';
	return !strcmp(file, name);
}

static char *file_name_of(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);

	return executable_name(link) ?: g_strdup("");
}

static bool is_called(uint32_t pid, const struct proc_stat *stat, const char *name)
{
	g_autofree char *file = file_name_of(pid);
	g_autofree char *bare = without_version(file);
	/* The kernel cuts a name short, and a main thread may have replaced it. */
	bool may_differ =
		is_name_of_a_thread(stat->name) || (strlen(stat->name) == sizeof(stat->name) - 1 &&
						    g_str_has_prefix(name, stat->name));

	if (!strcmp(stat->name, name) || !strcmp(file, name) || !strcmp(bare, name))
		return true;
	if (!may_differ && !is_launcher(file) && !is_launcher(stat->name))
		return false;

	/* Reading it waits for the process's memory, so only that of a likely process is read. */
	g_autoptr(GPtrArray) arguments = command_line_read(proc_open(pid, "cmdline", O_RDONLY));
	g_autofree char *first = g_path_get_basename(arguments->len ? arguments->pdata[0] : "");
	const char *script = command_line_script(is_launcher(file) ? file : first, arguments).text;

	if (arguments->len && !strcmp(first, name))
		return true;
	return script && script_is_called(script, name);
}

static GHashTable *own_ancestry(void)
{
	GHashTable *pids = g_hash_table_new(NULL, NULL);
	uint32_t pid = (uint32_t)getpid();
	struct proc_stat stat;

	while (g_hash_table_add(pids, GUINT_TO_POINTER(pid)) && proc_read_stat(pid, &stat))
		pid = stat.parent_pid;
	return pids;
}

static bool has_exited(const struct proc_stat *stat)
{
	return stat->state == 'Z' && stat->thread_count <= 1;
}

static void say_pids(const char *name, const GArray *found)
{
	g_autoptr(GString) list = g_string_new(NULL);

	for (guint i = 0; i < MIN(found->len, MAX_LISTED_PIDS); i++)
		g_string_append_printf(list, "%s%u", i ? ", " : "",
				       g_array_index(found, uint32_t, i));
	if (found->len > MAX_LISTED_PIDS)
		g_string_append_printf(list, " and %u more", found->len - MAX_LISTED_PIDS);
	say("%s is pid%s %s", name, found->len > 1 ? "s" : "", list->str);
}

static void add_once(GArray *pids, uint32_t pid)
{
	for (guint i = 0; i < pids->len; i++) {
		if (g_array_index(pids, uint32_t, i) == pid)
			return;
	}
	g_array_append_val(pids, pid);
}

static bool add_pids_of_name(GArray *pids, const char *name, GError **error)
{
	g_autoptr(GArray) all = proc_list("/proc");
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) ancestry = own_ancestry();
	uint32_t ancestor = 0;

	for (guint i = 0; i < all->len; i++) {
		uint32_t pid = g_array_index(all, uint32_t, i);
		struct proc_stat stat;

		if (!proc_read_stat(pid, &stat) || has_exited(&stat) ||
		    !is_called(pid, &stat, name))
			continue;
		if (!g_hash_table_contains(ancestry, GUINT_TO_POINTER(pid))) {
			g_array_append_val(found, pid);
			add_once(pids, pid);
		} else if (pid != (uint32_t)getpid()) {
			ancestor = pid;
		}
	}
	if (!found->len && ancestor)
		return fail(
			error,
			"the only process called '%s' is one that started jitprof; to take it, give -p %u",
			name, ancestor);
	if (!found->len)
		return fail(
			error,
			"no process is called '%s'; give a pid, or the whole name of a program or its script",
			name);
	say_pids(name, found);
	return true;
}

bool add_pids_of_names(GArray *pids, const GPtrArray *names, GError **error)
{
	for (guint i = 0; i < names->len; i++) {
		if (!add_pids_of_name(pids, names->pdata[i], error))
			return false;
	}
	return true;
}
