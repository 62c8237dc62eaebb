#include "user/process/old_maps.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <zlib.h>

#include "user/process/live_table.h"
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

/* The number under which the process holds the file open, or -1. */
static int descriptor_of(struct process *process, const struct stat *file)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/fd", process->pid);
	g_autoptr(GArray) descriptors = proc_list(directory);

	for (guint i = 0; i < MIN(descriptors->len, MAX_DESCRIPTORS_TO_SEARCH); i++) {
		int number = (int)g_array_index(descriptors, uint32_t, i);
		g_autofree char *path = g_strdup_printf("%s/%d", directory, number);
		struct statx held;

		if (!statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO, &held) &&
		    held.stx_ino == file->st_ino &&
		    makedev(held.stx_dev_major, held.stx_dev_minor) == file->st_dev)
			return number;
	}
	return -1;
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
	return file_status(fd, &status) && status.st_size && is_before(process, status.st_mtim) &&
	       (process->born_at || descriptor_of(process, &status) < 0);
}

/* A writer that does not append has emptied the file, or writes over it. */
static bool writes_from_start(struct process *process, const struct stat *file)
{
	int number = descriptor_of(process, file);
	int flags = number < 0 ? -1 : proc_read_open_flags(process->pid, number);

	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && !(flags & O_APPEND);
}

bool may_start_with_old_lines(struct process *process, int fd)
{
	struct statx birth;
	struct stat status;

	return file_status(fd, &status) && status.st_size &&
	       !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BTIME, &birth) &&
	       (birth.stx_mask & STATX_BTIME) &&
	       is_before(process,
			 (struct timespec){ birth.stx_btime.tv_sec, birth.stx_btime.tv_nsec }) &&
	       !writes_from_start(process, &status);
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

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
		  STATX_INO | STATX_SIZE | STATX_MTIME | STATX_BTIME, &status))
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
