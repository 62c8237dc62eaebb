#include "user/process/program_name.h"

#include <elf.h>
#include <limits.h>

#include "user/process/memory.h"

bool is_name_of_a_thread(const char *name)
{
	static const char *const names[] = { "Main",	    "main",	   "Main Thread",
					     "main thread", "main-thread", "main_thread",
					     "GeckoMain",   NULL };

	return g_str_has_suffix(name, "MainThread") || g_strv_contains(names, name);
}

/* The path that was given to exec, from which the kernel took the process's first name. */
static char *executed_path(struct process *process)
{
	char path[PATH_MAX] = "";
	uint64_t address = process_getauxval(process, AT_EXECFN);
	size_t size = address ? process_read_some(process, address, path, sizeof(path)) : 0;

	return memchr(path, '\0', size) && *path ? g_strdup(path) : NULL;
}

/* This works for a process that has gone too. The program is mapped below its libraries. */
static char *mapped_path(const struct process *process)
{
	FOR_EACH_MAPPING (mapping, &process->space) {
		const char *path = mapping->path;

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
