#include "user/process/jit/table_search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "resolve/jit/table_reader.h"
#include "user/process/backing_file.h"
#include "user/process/proc_files.h"

static void add_map_path(GPtrArray *paths, const struct process *process, const char *directory)
{
	g_autofree char *name = g_strdup_printf("perf-%u.map", process->facts.inner_pid);
	g_autofree char *path = g_build_filename(directory, name, NULL);

	if (*path == '/' && strlen(path) < PATH_MAX &&
	    !g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL))
		g_ptr_array_add(paths, g_steal_pointer(&path));
}

GStrv perf_map_paths(struct process *process)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	uint64_t failures = passing_failures();
	g_autofree char *temporary = process_getenv(process, "TMPDIR");

	add_map_path(paths, process, "/tmp");
	for (const char *const *name = process->caches->map_variables; name && *name; name++) {
		g_autofree char *directory = process_getenv(process, *name);

		add_map_path(paths, process, directory);
	}
	add_map_path(paths, process, temporary);
	if (passing_failures() != failures)
		return NULL;
	g_ptr_array_add(paths, NULL);
	return (GStrv)g_ptr_array_steal(paths, NULL);
}

/* A container's root writes the map before the runtime drops to another user. */
static bool is_root_of_its_namespace(struct process *process, uid_t uid)
{
	g_autoptr(GString) map = proc_read(process_open_proc(process, "uid_map", O_RDONLY));
	char *rest = NULL;

	return map && map->len && !g_ascii_strtoull(map->str, &rest, 10) &&
	       g_ascii_strtoull(rest, NULL, 10) == uid;
}

static int keep_if_trusted(struct process *process, int open_fd, const char *path, bool was_linked)
{
	autoclose int fd = open_fd;
	struct stat status;

	if (fd < 0 || !file_status(fd, &status))
		return -1;
	/* Anyone can link to a file of root's, so through a link only the process's own counts. */
	if (status.st_uid == process->facts.uid ||
	    (!was_linked && (!status.st_uid || is_root_of_its_namespace(process, status.st_uid))))
		return steal_fd(&fd);
	process_warn(process, "ignored %s: its owner is uid %u, but the process runs as uid %u",
		     path, status.st_uid, process->facts.uid);
	return -1;
}

int open_perf_map(struct process *process, const char *path)
{
	if (!process->root)
		return -1;

	int fd = target_root_open(process->root, path, false);
	bool was_linked = fd < 0 && errno == EMEDIUMTYPE;

	if (was_linked)
		fd = target_root_open(process->root, path, true);
	if (fd < 0 && was_linked && errno == ENOENT)
		process_warn(process, "ignored %s: it links to no file inside the process's root",
			     path);
	else if (fd < 0 && errno != ENOENT && errno != ENOTDIR)
		process_warn(process, "ignored %s: %s", path, open_failure_text(errno));
	return keep_if_trusted(process, fd, path, was_linked);
}

int open_mapped_jitdump(struct process *process, struct mapping *mapping)
{
	char magic[sizeof(uint32_t)];

	if (mapping->was_searched || mapping->offset || *mapping->path != '/' ||
	    mapping_is_anonymous(mapping) || mapping->backing == BACKING_ELF)
		return -1;

	autoclose int fd = process_open_mapped_file(process, mapping, true);

	/* A writer may map its dump before it has flushed the header. */
	if (fd >= 0 && !read_at(fd, 0, magic, sizeof(magic)))
		return -1;
	mapping->was_searched = true;
	if (fd < 0 || !jitdump_has_magic(magic, sizeof(magic)))
		return -1;
	mapping->backing = BACKING_JIT;
	return keep_if_trusted(process, steal_fd(&fd), mapping->path, false);
}
