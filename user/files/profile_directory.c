#include "user/files/profile_directory.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "user/files/directory_lock.h"

#define NAME_PATTERN "jitprof-????????T??????.???Z.pb.gz"
#define PREFIX "jitprof-"
#define SUFFIX ".pb.gz"

/* A file is kept without its path, to save memory: there may be months of them. */
struct kept_file {
	uint64_t started_at;
	uint64_t size;
};

uint64_t profile_file_date(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	if (!g_pattern_match_simple(NAME_PATTERN, name))
		return 0;
	name[strlen(name) - strlen(SUFFIX)] = '\0';

	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(name + strlen(PREFIX), NULL);

	return time ? date_time_ns(time) : 0;
}

char *profile_file_path(const char *directory, uint64_t started_at)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)(started_at / SECOND));
	g_autofree char *seconds = g_date_time_format(time, "%Y%m%dT%H%M%S");

	return g_strdup_printf("%s/" PREFIX "%s.%03uZ" SUFFIX, directory, seconds,
			       (unsigned int)(started_at % SECOND / MILLISECOND));
}

static void dated_file_free(void *data)
{
	g_free(((struct dated_file *)data)->path);
	g_free(data);
}

static int compare_files(const void *left, const void *right)
{
	const struct dated_file *first = *(struct dated_file *const *)left;
	const struct dated_file *second = *(struct dated_file *const *)right;

	return first->started_at == second->started_at ? strcmp(first->path, second->path)
						       : compare_leading_u64(first, second);
}

GPtrArray *profile_files_in(const char *directory, bool (*is_wanted)(const char *name),
			    GError **error)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, error);
	struct stat status;

	if (!entries)
		return NULL;

	GPtrArray *files = g_ptr_array_new_with_free_func(dated_file_free);

	for (const char *name; (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (!is_wanted(name) || stat(path, &status) || !S_ISREG(status.st_mode))
			continue;

		struct dated_file file = { .started_at = profile_file_date(name),
					   .size = (uint64_t)status.st_size,
					   .path = g_steal_pointer(&path) };

		g_ptr_array_add(files, g_memdup2(&file, sizeof(file)));
	}
	g_ptr_array_sort(files, compare_files);
	return files;
}

static void enlist(struct profile_directory *directory, uint64_t started_at, uint64_t size)
{
	struct kept_file file = { .started_at = started_at, .size = size };

	g_array_append_val(directory->files, file);
	directory->size += size;
}

/* A directory that is made again must be as private as the one that was removed. */
static int lock_like_before(struct profile_directory *directory)
{
	struct stat *before = &directory->status;

	if (directory->lock_fd >= 0)
		fstat(directory->lock_fd, before);
	directory_unlock(&directory->lock_fd);

	bool is_remade = before->st_mode && !g_file_test(directory->path, G_FILE_TEST_EXISTS);
	g_autofree char *parent = g_path_get_dirname(directory->path);

	if (is_remade)
		g_mkdir_with_parents(parent, 0777);

	int fd = directory_lock(directory->path, is_remade ? 0700 : 0777);
	struct stat named;
	struct stat made;

	/* Another user may have put a link there since, so only a directory of ours is changed. */
	if (is_remade && fd >= 0 && !lstat(directory->path, &named) && !fstat(fd, &made) &&
	    named.st_ino == made.st_ino && named.st_dev == made.st_dev &&
	    made.st_uid == geteuid() && !fchown(fd, before->st_uid, before->st_gid))
		fchmod(fd, before->st_mode & ALLPERMS);
	return fd;
}

static bool is_agents_file(const char *name)
{
	return profile_file_date(name);
}

static bool take_directory(struct profile_directory *directory, GError **error)
{
	g_array_set_size(directory->files, 0);
	directory->size = 0;
	directory->lock_fd = lock_like_before(directory);

	int number = errno;

	if (directory->lock_fd < 0 && number == EWOULDBLOCK)
		return fail(error, "another agent uses %s; stop it, or give each its own --dir",
			    directory->path);
	if (directory->lock_fd < 0)
		return fail_with_errno(error, number,
				       "cannot create %s: %s; choose another directory",
				       directory->path, g_strerror(number));

	g_autoptr(GPtrArray) files = profile_files_in(directory->path, is_agents_file, error);

	if (!files) {
		directory_unlock(&directory->lock_fd);
		return false;
	}
	for (guint i = 0; i < files->len; i++) {
		const struct dated_file *file = files->pdata[i];

		enlist(directory, file->started_at, file->size);
	}
	remove_temporary_files(directory->path);
	return true;
}

static bool has_too_much(const struct profile_directory *directory, const struct kept_file *oldest)
{
	return (directory->max_size && directory->size > directory->max_size) ||
	       (directory->max_age &&
		oldest->started_at + directory->max_age < clock_now(CLOCK_REALTIME));
}

static void prune(struct profile_directory *directory)
{
	const struct kept_file *files = &g_array_index(directory->files, struct kept_file, 0);
	guint gone = 0;

	for (; gone + 1 < directory->files->len && has_too_much(directory, &files[gone]); gone++) {
		g_autofree char *path = profile_file_path(directory->path, files[gone].started_at);

		unlink(path);
		directory->size -= files[gone].size;
	}
	g_array_remove_range(directory->files, 0, gone);
}

static struct output_file file_at(const struct profile_directory *directory, const char *path)
{
	return (struct output_file){
		.path = path, .owner = directory->owner, .group = directory->group, .is_plain = true
	};
}

bool profile_directory_open(struct profile_directory *directory, GError **error)
{
	g_autofree char *path = profile_file_path(directory->path, clock_now(CLOCK_REALTIME));
	struct output_file file = file_at(directory, path);

	directory->lock_fd = -1;
	directory->files = g_array_new(FALSE, FALSE, sizeof(struct kept_file));
	if (!take_directory(directory, error))
		return false;
	prune(directory);
	return output_file_check(&file, error);
}

void profile_directory_close(struct profile_directory *directory)
{
	if (directory->files)
		directory_unlock(&directory->lock_fd);
	g_clear_pointer(&directory->files, g_array_unref);
}

struct new_file {
	struct profile_directory *directory;
	struct output_file file;
	const GString *contents;
};

static bool write_new_file(void *context, GError **error)
{
	const struct new_file *new = context;

	return output_file_write(&new->file, new->contents, error);
}

/* Tells whether the disk would hold the file if all the others were gone. */
static bool could_fit(const struct new_file *new)
{
	const struct profile_directory *directory = new->directory;
	uint64_t taken = directory->size + directory->files->len * DISK_BLOCK_SIZE;
	struct statvfs disk;

	return fstatvfs(directory->lock_fd, &disk) ||
	       disk.f_bfree * disk.f_frsize + taken >= new->contents->len;
}

static uint64_t delete_oldest(void *context, bool is_first)
{
	const struct new_file *new = context;
	struct profile_directory *directory = new->directory;
	/* The last file goes only if it is the only one, as on a disk with room for no more. */
	guint spared = is_first && !directory->pause.length ? 0 : 1;

	while (directory->files->len > spared && could_fit(new)) {
		struct kept_file oldest = g_array_index(directory->files, struct kept_file, 0);
		g_autofree char *path = profile_file_path(directory->path, oldest.started_at);
		bool is_deleted = !unlink(path);

		if (!is_deleted && errno != ENOENT)
			return 0;
		g_array_remove_index(directory->files, 0);
		directory->size -= oldest.size;
		directory->evicted += is_deleted;
		if (is_deleted)
			return MAX(oldest.size, 1);
	}
	return 0;
}

bool profile_directory_save(struct profile_directory *directory, uint64_t started_at,
			    const GString *contents, GError **error)
{
	g_autofree char *path = profile_file_path(directory->path, started_at);
	struct new_file new = { .directory = directory,
				.file = file_at(directory, path),
				.contents = contents };
	struct eviction eviction = { .write = write_new_file,
				     .delete_oldest = delete_oldest,
				     .context = &new };

	if (!directory_is_at(directory->lock_fd, directory->path) &&
	    !take_directory(directory, error))
		return false;

	bool is_saved = write_with_eviction(&eviction, &directory->pause, contents->len, error);

	if (is_saved)
		enlist(directory, started_at, contents->len);
	prune(directory);
	return is_saved;
}
