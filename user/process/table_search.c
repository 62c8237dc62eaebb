#include "user/process/table_search.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <zlib.h>

#include "resolve/table_reader.h"
#include "user/process/live_table.h"
#include "user/process/mappings.h"
#include "user/process/proc_files.h"

#define MAX_DESCRIPTORS_TO_SEARCH 4096
#define MAX_SEEN_MAPS 65536
#define SEEN_TAIL_SIZE 1024

struct seen_map {
	uint64_t file; /* the key */
	uint64_t size;
	uint64_t checksum;
	struct timespec written_at;
};

GStrv perf_map_paths(struct process *process)
{
	static const char *const variables[] = { "DOTNET_PerfMapJitDumpPath", "TMPDIR" };
	g_autofree char *name = g_strdup_printf("perf-%u.map", process->facts.inner_pid);
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	g_autofree char *usual = g_build_filename("/tmp", name, NULL);

	g_strv_builder_add(paths, usual);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		g_autofree char *directory = process_getenv(process, variables[i]);
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (*path == '/' && strlen(path) < PATH_MAX && strcmp(path, usual) != 0)
			g_strv_builder_add(paths, path);
	}
	return g_strv_builder_end(paths);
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

	if (fd < 0 || fstat(fd, &status))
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

static bool holds_open(struct process *process, const struct stat *file)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/fd", process->pid);
	g_autoptr(GArray) descriptors = proc_list(directory);

	for (guint i = 0; i < MIN(descriptors->len, MAX_DESCRIPTORS_TO_SEARCH); i++) {
		g_autofree char *path = g_strdup_printf("%s/%u", directory,
							g_array_index(descriptors, uint32_t, i));
		struct statx held;

		if (!statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &held) &&
		    held.stx_ino == file->st_ino &&
		    makedev(held.stx_dev_major, held.stx_dev_minor) == file->st_dev)
			return true;
	}
	return false;
}

static bool is_before(const struct process *process, struct timespec file_time)
{
	int64_t started_at = process_started_at(process);

	return file_time_to_monotonic(file_time) + (int64_t)file_time_lag() <
	       (process->follows_a_jit ? (int64_t)process->born_at : started_at);
}

bool is_left_over(struct process *process, int fd)
{
	struct stat status;

	/* The wall clock may have been set since an old process wrote its map. */
	return !fstat(fd, &status) && status.st_size && is_before(process, status.st_mtim) &&
	       (process->born_at || !holds_open(process, &status));
}

GHashTable *seen_maps_new(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static uint64_t checksum_before(int fd, uint64_t end)
{
	uint8_t bytes[SEEN_TAIL_SIZE];
	size_t size = MIN(end, sizeof(bytes));

	return read_at(fd, end - size, bytes, size) ? crc32_z(0, bytes, size) : UINT64_MAX;
}

/* With the time of its birth, since both inode and device numbers are reused. */
static bool look_at_map(int fd, struct seen_map *map)
{
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_SIZE | STATX_MTIME | STATX_BTIME,
		  &status))
		return false;

	uint64_t file =
		hash_pair(makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino);

	*map = (struct seen_map){
		.file = hash_pair(file, (uint64_t)status.stx_btime.tv_sec * SECOND +
						status.stx_btime.tv_nsec),
		.size = status.stx_size,
		.written_at = { status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec },
	};
	return true;
}

void remember_map(struct process *process, int fd)
{
	GHashTable *seen = process->caches->seen_maps;
	struct seen_map map;

	if (!look_at_map(fd, &map))
		return;
	if (g_hash_table_size(seen) >= MAX_SEEN_MAPS)
		g_hash_table_remove_all(seen);
	map.checksum = checksum_before(fd, map.size);
	g_hash_table_add(seen, g_memdup2(&map, sizeof(map)));
}

uint64_t left_over_length(struct process *process, int fd)
{
	struct seen_map now;
	const struct seen_map *then =
		look_at_map(fd, &now) ? g_hash_table_lookup(process->caches->seen_maps, &now)
				      : NULL;

	if (!then || then->size >= now.size || !is_before(process, then->written_at) ||
	    then->checksum != checksum_before(fd, then->size))
		return 0;
	return then->size;
}
