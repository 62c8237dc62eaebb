#include "user/process/jit/table_search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "resolve/jit/table_reader.h"
#include "user/process/backing_file.h"
#include "user/process/proc_files.h"

GStrv perf_map_paths(struct process *process)
{
	static const char *const variables[] = { "DOTNET_PerfMapJitDumpPath", "TMPDIR" };
	g_autofree char *name = g_strdup_printf("perf-%u.map", process->facts.inner_pid);
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	g_autofree char *usual = g_build_filename("/tmp", name, NULL);
	uint64_t failures = passing_failures();

	g_strv_builder_add(paths, usual);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		g_autofree char *directory = process_getenv(process, variables[i]);
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (*path == '/' && strlen(path) < PATH_MAX && strcmp(path, usual) != 0)
			g_strv_builder_add(paths, path);
	}
	return passing_failures() == failures ? g_strv_builder_end(paths) : NULL;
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
