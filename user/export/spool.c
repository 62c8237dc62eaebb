#include "user/export/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".request"
#define BLOCK_SIZE (4 * KIB) /* what even the smallest file takes */

/* Through the descriptor, so that nobody can swap the directory for another. */
static char *path_of(const struct spool *spool, uint64_t id)
{
	return g_strdup_printf("/proc/self/fd/%d/%" PRIu64 SUFFIX, spool->directory_fd, id);
}

static void enlist(struct spool *spool, uint64_t id, uint64_t size)
{
	struct spooled request = { .id = id, .size = MAX(size, BLOCK_SIZE) };

	g_queue_push_tail(&spool->requests, g_memdup2(&request, sizeof(request)));
	spool->size += request.size;
	spool->last_id = MAX(spool->last_id, id);
}

static void take_up_files(struct spool *spool)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", spool->directory_fd);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	struct stat status;

	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		char *rest = NULL;
		uint64_t id = g_ascii_strtoull(name, &rest, 10);

		if (!id || fstatat(spool->directory_fd, name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		if (!strcmp(rest, SUFFIX))
			enlist(spool, id, (uint64_t)status.st_size);
		else if (g_str_has_prefix(rest, SUFFIX ".")) /* half written */
			unlinkat(spool->directory_fd, name, 0);
	}
	g_queue_sort(&spool->requests, compare_leading_u64_with_data, NULL);
}

bool spool_open(struct spool *spool, const char *path, uint64_t max_size, GError **error)
{
	g_mkdir_with_parents(path, 0700);

	autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	*spool = (struct spool){ .directory_fd = -1, .max_size = max_size };
	if (fd < 0 || fstat(fd, &status) || faccessat(fd, ".", W_OK, AT_EACCESS))
		return fail(error, "cannot use %s as the spool: %s; choose another with --spool",
			    path, g_strerror(errno));
	/* Whatever is in it goes to the server, with the agent's credentials. */
	if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
		return fail(
			error,
			"other users can write to the spool %s; choose a new directory with --spool",
			path);
	if (flock(fd, LOCK_EX | LOCK_NB))
		return fail(error,
			    "another agent uses the spool %s; give each its own with --spool",
			    path);
	spool->directory_fd = steal_fd(&fd);
	take_up_files(spool);
	return true;
}

void spool_close(struct spool *spool)
{
	g_queue_clear_full(&spool->requests, g_free);
	close_fd(&spool->directory_fd);
}

bool spool_add(struct spool *spool, const char *query, const GString *body, GError **error)
{
	uint64_t id = MAX(clock_now(CLOCK_REALTIME), spool->last_id + 1);
	g_autofree char *path = path_of(spool, id);
	g_autoptr(GString) contents = g_string_new_len(query, (gssize)strlen(query) + 1);

	g_string_append_len(contents, body->str, (gssize)body->len);
	for (; spool->requests.head && spool->size + contents->len > spool->max_size;
	     spool->dropped++)
		spool_remove(spool, spool->requests.head);
	if (!g_file_set_contents_full(path, contents->str, (gssize)contents->len,
				      G_FILE_SET_CONTENTS_CONSISTENT |
					      G_FILE_SET_CONTENTS_ONLY_EXISTING,
				      0600, error))
		return false;
	enlist(spool, id, contents->len);
	return true;
}

GBytes *spool_read(const struct spool *spool, uint64_t id)
{
	g_autofree char *path = path_of(spool, id);
	g_autofree char *contents = NULL;
	gsize size;

	if (!g_file_get_contents(path, &contents, &size, NULL) || !memchr(contents, '\0', size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&contents), size);
}

GList *spool_find(const struct spool *spool, uint64_t id)
{
	return g_list_find_custom(spool->requests.head, &id, compare_leading_u64);
}

void spool_remove(struct spool *spool, GList *link)
{
	g_autofree struct spooled *request = link->data;
	g_autofree char *path = path_of(spool, request->id);

	unlink(path);
	spool->size -= request->size;
	g_queue_delete_link(&spool->requests, link);
}
