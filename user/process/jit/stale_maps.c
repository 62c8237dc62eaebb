#include "user/process/jit/stale_maps.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "resolve/base/text_lines.h"
#include "user/process/jit/live_table.h"
#include "user/process/proc_files.h"

#define MAX_DESCRIPTORS_TO_SEARCH 4096
#define MAX_REMEMBERED_MAPS 65536
#define MAX_BYTES_TO_SEARCH (16 * MIB)
/* Without address randomisation, only the arguments lie between start_stack and this. */
#define FIXED_STACK_TOP UINT64_C(0x7ffffffff000)
#define MAX_ARGUMENTS_SIZE (6 * MIB)
#define LOWEST_RANDOM_ADDRESS (4 * GIB)
#define NEIGHBOURHOOD (2 * GIB)

/* Returns the number under which the process holds the file open, or -1. */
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
static bool may_start_with_old_lines(struct process *process, int fd, const struct stat *status)
{
	struct statx birth;
	bool has_birth = !statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BTIME, &birth) &&
			 (birth.stx_mask & STATX_BTIME);

	if (has_birth &&
	    !is_before(process, (struct timespec){ .tv_sec = birth.stx_btime.tv_sec,
						   .tv_nsec = birth.stx_btime.tv_nsec }))
		return false;

	int number = descriptor_of(process, status);
	int flags = number < 0 ? -1 : proc_read_open_flags(process->pid, number);

	return flags < 0 || (flags & O_ACCMODE) == O_RDONLY || (flags & O_APPEND);
}

/* A forked process has the layout of its parent, and so of its earlier siblings. */
static bool has_own_layout(const struct process *process)
{
	return !process->facts.never_execed && process->facts.start_stack > LOWEST_RANDOM_ADDRESS &&
	       FIXED_STACK_TOP - process->facts.start_stack > MAX_ARGUMENTS_SIZE;
}

static GArray *list_library_starts(const struct address_space *space)
{
	GArray *starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	FOR_EACH_MAPPING (mapping, space) {
		if (mapping->start >= LOWEST_RANDOM_ADDRESS && !mapping_is_anonymous(mapping) &&
		    !mapping->shared)
			g_array_append_val(starts, mapping->start);
	}
	g_array_sort(starts, compare_leading_u64);
	return starts;
}

/* The kernel puts libraries at random, so what lies beside one is at a random address too. */
static bool is_random(const struct mapping *mapping, GArray *libraries)
{
	if (!mapping || mapping->start < LOWEST_RANDOM_ADDRESS)
		return false;

	const uint64_t *near =
		last_in_array_at_or_below(libraries, mapping->start + NEIGHBOURHOOD - 1);

	return near && *near > mapping->start - NEIGHBOURHOOD;
}

uint64_t doubtful_length(struct process *process, int fd)
{
	struct stat status;

	if (!file_status(fd, &status) || !status.st_size ||
	    !may_start_with_old_lines(process, fd, &status))
		return 0;

	uint64_t length = (uint64_t)status.st_size;
	size_t size = MIN(length, MAX_BYTES_TO_SEARCH);
	g_autofree char *bytes = g_malloc(size);

	if (!read_at(fd, length - size, bytes, size))
		return length;

	g_autoptr(GArray) libraries = list_library_starts(&process->space);
	struct text_lines lines = text_lines_of(bytes, size);
	struct text_line line;
	uint64_t doubtful = length;
	uint64_t address;

	/* The file was written after the process started, so the last line is its own. */
	while (text_lines_next(&lines, &line)) {
		doubtful = length - size + (uint64_t)(line.start - bytes);
		if (has_own_layout(process) && text_line_take_hex(&line, &address) &&
		    is_random(address_space_find(&process->space, address, UINT64_MAX), libraries))
			break;
	}
	return doubtful;
}

static void *key_of(const struct stat *file)
{
	return GSIZE_TO_POINTER(hash_pair(file->st_dev, file->st_ino));
}

void remember_length(struct process *process, int fd)
{
	GHashTable *lengths = process->caches->map_lengths;
	struct stat status;

	if (g_hash_table_size(lengths) >= MAX_REMEMBERED_MAPS)
		g_hash_table_remove_all(lengths);
	if (file_status(fd, &status))
		g_hash_table_insert(lengths, key_of(&status), GSIZE_TO_POINTER(status.st_size));
}

uint64_t remembered_length(const struct process *process, int fd)
{
	struct stat status;

	if (!file_status(fd, &status))
		return 0;
	return GPOINTER_TO_SIZE(g_hash_table_lookup(process->caches->map_lengths, key_of(&status)));
}
