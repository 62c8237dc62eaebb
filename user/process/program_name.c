#include "user/process/program_name.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>

#include "user/process/proc_files.h"

static bool is_name_of_a_thread(const char *name)
{
	static const char *const names[] = { "Main",	    "main",	   "Main Thread",
					     "main thread", "main-thread", "main_thread",
					     "GeckoMain",   NULL };

	return g_str_has_suffix(name, "MainThread") || g_strv_contains(names, name);
}

/* The path that was given to exec, from which the kernel took the process's first name. */
static char *executed_path(struct process *process)
{
	g_autoptr(GString) vector = proc_read(process_open_proc(process, "auxv", O_RDONLY));
	Elf64_auxv_t pair;
	char path[PATH_MAX];

	for (size_t at = 0; vector && at + sizeof(pair) <= vector->len; at += sizeof(pair)) {
		memcpy(&pair, vector->str + at, sizeof(pair));
		if (pair.a_type != AT_EXECFN)
			continue;

		size_t size = process_read_some(process, pair.a_un.a_val, path, sizeof(path));

		return memchr(path, '\0', size) && *path ? g_strdup(path) : NULL;
	}
	return NULL;
}

/* For a process that has gone. The program is mapped below its libraries. */
static char *mapped_path(const struct process *process)
{
	for (size_t i = 0; i < address_space_count(&process->space); i++) {
		const char *path = address_space_at(&process->space, i)->path;

		if (path[0] == '/' && path[1] != '/' && !strstr(strrchr(path, '/'), ".so"))
			return g_strdup(path);
	}
	return NULL;
}

void program_name_update(struct process *process, const char *main_thread,
			 char name[PROGRAM_NAME_SIZE])
{
	if (!is_name_of_a_thread(main_thread)) {
		g_strlcpy(name, main_thread, PROGRAM_NAME_SIZE);
		return;
	}
	if (*name)
		return;

	g_autofree char *path = executed_path(process);

	if (!path)
		path = mapped_path(process);

	g_autofree char *file = g_path_get_basename(path ? path : main_thread);

	g_strlcpy(name, file, PROGRAM_NAME_SIZE);
}
