#include "user/export/profile_directory.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/export/output_file.h"

#define NAME_PATTERN "jitprof-????????T??????.???Z.pb.gz"
#define PREFIX "jitprof-"
#define SUFFIX ".pb.gz"
#define ABANDONED_AGE (60 * SECOND)

/* With no path, since there may be months of them. */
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

static struct dated_file *dated_file_new(const char *path, uint64_t size)
{
	struct dated_file file = { profile_file_date(path), size, g_strdup(path) };

	return g_memdup2(&file, sizeof(file));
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

GPtrArray *profile_files_in(const char *directory, GError **error)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, error);
	struct stat status;

	if (!entries)
		return NULL;

	GPtrArray *files = g_ptr_array_new_with_free_func(dated_file_free);

	for (const char *name; (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if ((g_str_has_suffix(name, SUFFIX) || g_str_has_suffix(name, ".pprof") ||
		     g_str_has_suffix(name, ".folded")) &&
		    !stat(path, &status) && S_ISREG(status.st_mode))
			g_ptr_array_add(files, dated_file_new(path, (uint64_t)status.st_size));
	}
	g_ptr_array_sort(files, compare_files);
	return files;
}

/* What an agent was writing when it was killed. */
static void remove_abandoned_files(const char *directory)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	struct stat status;

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(directory, name, NULL);

		if (g_pattern_match_simple(TEMPORARY_PREFIX "??????", name) &&
		    !lstat(path, &status) &&
		    timespec_ns(status.st_mtim) + ABANDONED_AGE < clock_now(CLOCK_REALTIME))
			unlink(path);
	}
}

void profile_directory_add(struct profile_directory *directory, uint64_t started_at, uint64_t size)
{
	struct kept_file file = { started_at, size };

	g_array_append_val(directory->files, file);
	directory->size += size;
}

bool profile_directory_open(struct profile_directory *directory, GError **error)
{
	if (g_mkdir_with_parents(directory->path, 0777))
		return fail(error, "cannot create %s: %s; choose another directory",
			    directory->path, g_strerror(errno));

	g_autoptr(GPtrArray) files = profile_files_in(directory->path, error);

	directory->files = g_array_new(FALSE, FALSE, sizeof(struct kept_file));
	for (guint i = 0; files && i < files->len; i++) {
		const struct dated_file *file = files->pdata[i];

		if (file->started_at)
			profile_directory_add(directory, file->started_at, file->size);
	}
	remove_abandoned_files(directory->path);
	return files;
}

void profile_directory_close(struct profile_directory *directory)
{
	g_clear_pointer(&directory->files, g_array_unref);
}

static bool has_too_much(const struct profile_directory *directory, const struct kept_file *oldest)
{
	return (directory->max_size && directory->size > directory->max_size) ||
	       (directory->max_age &&
		oldest->started_at + directory->max_age < clock_now(CLOCK_REALTIME));
}

void profile_directory_prune(struct profile_directory *directory)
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
