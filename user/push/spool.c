#include "user/push/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/files/directory_lock.h"
#include "user/files/output_file.h"

#define SUFFIX ".request"
#define MARK "#protocol="
#define MAX_MARK_SIZE 64

/* The path goes through the descriptor, so that nobody can swap the directory for another. */
static char *path_of(const struct spool *spool, uint64_t id)
{
	return g_strdup_printf("/proc/self/fd/%d/%" PRIu64 SUFFIX, spool->directory_fd, id);
}

static void enlist(struct spool *spool, uint64_t id, uint64_t size, GString *unsaved)
{
	struct spooled request = { .id = id,
				   .size = MAX(size, DISK_BLOCK_SIZE),
				   .unsaved = unsaved };

	g_queue_push_tail(&spool->requests, g_memdup2(&request, sizeof(request)));
	spool->size += request.size;
	spool->unsaved_size += unsaved ? request.size : 0;
	spool->last_id = MAX(spool->last_id, id);
}

static void free_unsaved(struct spool *spool, struct spooled *request)
{
	if (!request->unsaved)
		return;
	g_string_free(g_steal_pointer(&request->unsaved), TRUE);
	spool->unsaved_size -= request->size;
}

static void delist(struct spool *spool, GList *link)
{
	g_autofree struct spooled *request = link->data;

	free_unsaved(spool, request);
	spool->size -= request->size;
	g_queue_delete_link(&spool->requests, link);
}

/* Returns the size of the line that names the spool's protocol, or -1 for another protocol. */
static ssize_t mark_size(const struct spool *spool, const char *contents)
{
	g_autofree char *mark = g_strconcat(MARK, spool->protocol->name, "\n", NULL);

	if (g_str_has_prefix(contents, mark))
		return (ssize_t)strlen(mark);
	return spool->protocol->owns_unmarked_requests && !g_str_has_prefix(contents, MARK) ? 0
											    : -1;
}

static bool is_for_another_protocol(const struct spool *spool, const char *name)
{
	autoclose int fd = openat(spool->directory_fd, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	char start[MAX_MARK_SIZE + 1] = "";

	return fd >= 0 && read(fd, start, MAX_MARK_SIZE) > 0 && mark_size(spool, start) < 0;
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
		if (!strcmp(rest, SUFFIX) && is_for_another_protocol(spool, name))
			spool->left_alone++;
		else if (!strcmp(rest, SUFFIX))
			enlist(spool, id, (uint64_t)status.st_size, NULL);
		else if (g_str_has_prefix(rest, SUFFIX ".")) /* half written by 0.1.0 */
			unlinkat(spool->directory_fd, name, 0);
	}
	remove_temporary_files(path);
	g_queue_sort(&spool->requests, compare_leading_u64_with_data, NULL);
}

static bool check_directory(int fd, const char *path, GError **error)
{
	struct stat status;

	if (fd < 0 && errno == EWOULDBLOCK)
		return fail(error,
			    "another agent uses the spool %s; give each its own with --spool",
			    path);
	if (fd < 0 || fstat(fd, &status) || faccessat(fd, ".", W_OK, AT_EACCESS)) {
		int number = errno;

		return fail_with_errno(
			error, number,
			"cannot use %s as the spool: %s; choose another with --spool", path,
			g_strerror(number));
	}
	/* Whatever is in it goes to the server, with the agent's credentials. */
	if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
		return fail(
			error,
			"other users can write to the spool %s; choose a new directory with --spool",
			path);
	return true;
}

static bool keep_directory(struct spool *spool, GError **error)
{
	if (directory_is_at(spool->directory_fd, spool->path))
		return true;
	for (GList *link = spool->requests.head, *next; link; link = next) {
		next = link->next;
		if (((const struct spooled *)link->data)->unsaved)
			continue;
		delist(spool, link);
		spool->vanished++;
	}
	directory_unlock(&spool->directory_fd);
	spool->directory_fd = directory_lock(spool->path, 0700);
	if (!check_directory(spool->directory_fd, spool->path, error)) {
		directory_unlock(&spool->directory_fd);
		return false;
	}
	take_up_files(spool);
	return true;
}

bool spool_open(struct spool *spool, const struct push_protocol *protocol, const char *path,
		uint64_t max_size, GError **error)
{
	g_autoptr(GError) failure = NULL;

	*spool = (struct spool){ .protocol = protocol,
				 .path = g_strdup(path),
				 .directory_fd = -1,
				 .max_size = max_size };
	if (keep_directory(spool, &failure) || is_disk_full(failure))
		return true;
	g_propagate_error(error, g_steal_pointer(&failure));
	return false;
}

void spool_close(struct spool *spool)
{
	while (spool->requests.head)
		delist(spool, spool->requests.head);
	directory_unlock(&spool->directory_fd);
	g_clear_pointer(&spool->path, g_free);
}

struct saving {
	struct spool *spool;
	struct spooled *request;
};

static bool save(void *context, GError **error)
{
	const struct saving *saving = context;
	g_autofree char *path = path_of(saving->spool, saving->request->id);
	struct output_file file = { .path = path,
				    .owner = (uid_t)-1,
				    .group = (gid_t)-1,
				    .is_plain = true,
				    .is_private = true };
	g_autoptr(GError) failure = NULL;

	if (!output_file_write(&file, saving->request->unsaved, &failure))
		return fail_with_errno(error, failure->code, "cannot write to the spool %s: %s",
				       saving->spool->path, g_strerror(failure->code));
	free_unsaved(saving->spool, saving->request);
	return true;
}

static uint64_t delete_older_file(void *context, bool is_first G_GNUC_UNUSED)
{
	const struct saving *saving = context;

	for (GList *link = saving->spool->requests.head; link->data != saving->request;
	     link = link->next) {
		const struct spooled *request = link->data;
		uint64_t size = request->size;

		if (request->unsaved)
			continue;
		spool_remove(saving->spool, link);
		saving->spool->dropped++;
		return size;
	}
	return 0;
}

/* Until memory is short, no file is deleted: a healthy server takes both the old and the new. */
static void limit_memory(struct spool *spool, uint64_t limit)
{
	for (GList *link = spool->requests.head, *next; link && spool->unsaved_size > limit;
	     link = next) {
		struct saving saving = { .spool = spool, .request = link->data };
		struct eviction eviction = { .write = save,
					     .delete_oldest = delete_older_file,
					     .context = &saving };

		next = link->next;
		if (!saving.request->unsaved ||
		    write_with_eviction(&eviction, &spool->pause, saving.request->size, NULL))
			continue;
		delist(spool, link);
		spool->dropped++;
	}
}

static bool save_what_fits(struct spool *spool, GError **error)
{
	for (GList *link = spool->requests.tail; link && spool->unsaved_size; link = link->prev) {
		struct saving saving = { .spool = spool, .request = link->data };

		if (saving.request->unsaved && !save(&saving, error))
			return false;
	}
	return true;
}

static void add_unsaved(struct spool *spool, const char *query, const GString *body)
{
	GString *contents = g_string_new(NULL);

	g_string_printf(contents, MARK "%s\n%s", spool->protocol->name, query);
	g_string_append_c(contents, '\0');
	g_string_append_len(contents, body->str, (gssize)body->len);
	enlist(spool, MAX(clock_now(CLOCK_REALTIME), spool->last_id + 1), contents->len, contents);
}

bool spool_add(struct spool *spool, const char *query, const GString *body, GError **error)
{
	bool has_directory = keep_directory(spool, error);

	add_unsaved(spool, query, body);
	for (; spool->requests.length > 1 && spool->size > spool->max_size; spool->dropped++)
		spool_remove(spool, spool->requests.head);
	if (has_directory && save_what_fits(spool, error))
		return true;
	limit_memory(spool, MAX_SPOOL_MEMORY);
	return false;
}

void spool_add_piece(struct spool *spool, const char *query, const GString *body)
{
	add_unsaved(spool, query, body);
	/* Pieces are sent first, so that a server which refuses every size is soon found out. */
	g_queue_push_head_link(&spool->requests, g_queue_pop_tail_link(&spool->requests));
	save_what_fits(spool, NULL);
}

void spool_flush(struct spool *spool)
{
	if (spool->unsaved_size)
		keep_directory(spool, NULL);
	limit_memory(spool, 0);
}

GBytes *spool_read(const struct spool *spool, const struct spooled *request, GError **error)
{
	g_autofree char *path = path_of(spool, request->id);
	g_autofree char *contents = NULL;
	gsize size;

	if (request->unsaved)
		size = request->unsaved->len;
	else if (!g_file_get_contents(path, &contents, &size, error))
		return NULL;

	const char *bytes = request->unsaved ? request->unsaved->str : contents;
	ssize_t skipped = mark_size(spool, bytes);

	if (skipped < 0 || !memchr(bytes, '\0', size)) {
		g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "it has no query");
		return NULL;
	}
	return g_bytes_new(bytes + skipped, size - (size_t)skipped);
}

GList *spool_find(const struct spool *spool, uint64_t id)
{
	return g_list_find_custom(spool->requests.head, &id, compare_leading_u64);
}

void spool_remove(struct spool *spool, GList *link)
{
	g_autofree char *path = path_of(spool, ((const struct spooled *)link->data)->id);

	unlink(path);
	delist(spool, link);
}
