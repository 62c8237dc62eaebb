#include "user/cli/earlier_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "user/format/input_file.h"

#define GZIP_MAGIC "\x1f\x8b"
#define MAX_EMPTY_PPROF_SIZE (4 * KIB)
#define MAX_EMPTY_VIEW_SIZE MIB

static bool is_empty_pprof(const char *path)
{
	g_autoptr(profile_t) profile = NULL;
	autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char magic[sizeof(GZIP_MAGIC) - 1];

	/* Any text that is all comments would read as a profile without samples. */
	if (!read_at(fd, 0, magic, sizeof(magic)) || memcmp(magic, GZIP_MAGIC, sizeof(magic)) != 0)
		return false;
	return input_file_read(path, &profile, NULL) && profile && !profile_sample_count(profile);
}

/* The page and the counters tell the duration, so no two empty ones are the same. */
static bool is_empty_view(const char *path, const GString *empty)
{
	static const char *const marks[] = { "{\"quality\":\"0 samples", "{\n  \"samples\": 0," };
	g_autofree char *text = NULL;
	gsize size;

	if (!g_file_get_contents(path, &text, &size, NULL))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		if (strstr(empty->str, marks[i]))
			return strstr(text, marks[i]);
	}
	return size == empty->len && !memcmp(text, empty->str, size);
}

static bool is_worth_keeping(const char *path, const GString *empty)
{
	struct stat status;

	if (stat(path, &status) || !status.st_size)
		return false;
	if (empty && (uint64_t)status.st_size <= MAX_EMPTY_VIEW_SIZE && is_empty_view(path, empty))
		return false;
	return (uint64_t)status.st_size > MAX_EMPTY_PPROF_SIZE || !is_empty_pprof(path);
}

char *earlier_file_new_path(const struct output_file *file, const GString *empty)
{
	g_autofree char *path = output_file_replaced(file);
	struct stat status;

	if (!path || !is_worth_keeping(path, empty))
		return NULL;

	char *old = g_strconcat(path, ".old", NULL);

	for (unsigned int number = 1; empty && !lstat(old, &status); number++) {
		g_free(old);
		old = g_strdup_printf("%s.old.%u", path, number);
	}
	return old;
}
