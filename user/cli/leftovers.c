#include "user/cli/leftovers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/cli/descendants.h"
#include "user/cli/messages.h"
#include "user/process/proc_files.h"
#include "user/process/target_root.h"
#include "user/runtime/heap_tracker.h"
#include "user/runtime/registry.h"
#include "user/runtime/switches.h"

/* perf-PID.map, jit-PID.dump, and Bun's jit-TID-PID-XXXXXX. */
#define TABLE_NAME "^(?:perf|jit)-(?:[0-9]+-)?([0-9]{1,9})(?:-\\w{6})?(?:\\.map|\\.dump)?$"
#define SHARED_MODE 01777
#define HIGHEST_PRIORITY (-20)
/* PostgreSQL obeys JITDUMPDIR too, but only writes a dump if its user has asked for one. */
#define POSTGRESQL_FUNCTION "evalexpr_"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* LLVM makes a directory for each process in the last of these. */
static const char *const private_levels[] = { ".", ".debug", ".debug/jit" };

struct watched_directory {
	int fd;
	GHashTable *files; /* from a name to its struct statx */
};

struct leftovers {
	GPtrArray *switches;
	GPtrArray *heap_trackers; /* that have prepared the command */
	GPtrArray *heap_variables;
	GRegex *table_name;
	char *private_path; /* NULL if it could not be made */
	int private_fd;
	GHashTable *directories; /* by watch descriptor */
	int inotify_fd;
	int stop_fd;
	GThread *watcher;
};

/* As in /tmp, a descendant of any user can write there, and none can replace the directory. */
static void make_private_directory(struct leftovers *leftovers)
{
	g_autofree char *path = g_strdup(TABLE_DIRECTORY "/jitprof-XXXXXX");

	if (!g_mkdtemp(path))
		return;
	leftovers->private_fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	leftovers->private_path = g_steal_pointer(&path);
	for (size_t i = 1; i < G_N_ELEMENTS(private_levels); i++)
		mkdirat(leftovers->private_fd, private_levels[i], S_IRWXU);
	for (size_t i = G_N_ELEMENTS(private_levels); i--;) {
		if (fchmodat(leftovers->private_fd, private_levels[i], SHARED_MODE, 0))
			return;
	}
}

static void prepare_heap_trackers(struct leftovers *leftovers, char *const *command)
{
	for (size_t i = 0; runtime_at(i); i++) {
		const struct heap_tracker *tracker = runtime_at(i)->heap_tracker;
		char *variable = tracker && tracker->prepare_command
					 ? tracker->prepare_command(command)
					 : NULL;

		if (!variable)
			continue;
		g_ptr_array_add(leftovers->heap_trackers, (void *)tracker);
		g_ptr_array_add(leftovers->heap_variables, variable);
	}
}

static const struct heap_tracker *heap_tracker_at(const struct leftovers *leftovers, guint index)
{
	return leftovers->heap_trackers->pdata[index];
}

struct leftovers *leftovers_new(char *const *command, bool follows_heap)
{
	struct leftovers *leftovers = g_new(struct leftovers, 1);

	*leftovers = (struct leftovers){
		.switches = switches_for(command),
		.heap_trackers = g_ptr_array_new(),
		.heap_variables = g_ptr_array_new_with_free_func(g_free),
		.table_name = g_regex_new(TABLE_NAME, G_REGEX_RAW, 0, NULL),
		.private_fd = -1,
		.directories = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.inotify_fd = -1,
		.stop_fd = -1,
	};
	make_private_directory(leftovers);
	if (follows_heap)
		prepare_heap_trackers(leftovers, command);
	return leftovers;
}

GStrv leftovers_environment(const struct leftovers *leftovers)
{
	g_auto(GStrv) switches = switches_environment(leftovers->switches, leftovers->private_path);
	g_autoptr(GStrvBuilder) list = g_strv_builder_new();

	g_strv_builder_addv(list, (const char **)switches);
	for (guint i = 0; i < leftovers->heap_variables->len; i++)
		g_strv_builder_add(list, leftovers->heap_variables->pdata[i]);
	return g_strv_builder_end(list);
}

/* Returns 0 if the name is not a table's. */
static uint32_t writer_of(const struct leftovers *leftovers, const char *name)
{
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(leftovers->table_name, name, 0, &match))
		return 0;

	g_autofree char *digits = g_match_info_fetch(match, 1);

	return (uint32_t)g_ascii_strtoull(digits, NULL, 10);
}

static bool examine(int directory_fd, const char *name, struct statx *file)
{
	return !statx(directory_fd, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
		      file) &&
	       S_ISREG(file->stx_mode);
}

static void note_file(const struct leftovers *leftovers, struct watched_directory *directory,
		      const char *name)
{
	uint32_t pid = writer_of(leftovers, name);
	struct proc_status writer;
	struct statx file;

	g_hash_table_remove(directory->files, name);
	if (!pid || !is_descendant(pid) || !proc_read_status(pid, &writer))
		return;
	if (!switches_caused(leftovers->switches, pid, name))
		return;
	if (examine(directory->fd, name, &file) && file.stx_uid == writer.uid)
		g_hash_table_insert(directory->files, g_strdup(name),
				    g_memdup2(&file, sizeof(file)));
}

static void read_events(const struct leftovers *leftovers)
{
	_Alignas(struct inotify_event) char events[4 * KIB];
	ssize_t size = read(leftovers->inotify_fd, events, sizeof(events));

	for (ssize_t at = 0; at < size;) {
		const struct inotify_event *event = (const void *)(events + at);
		struct watched_directory *directory =
			g_hash_table_lookup(leftovers->directories, GINT_TO_POINTER(event->wd));

		if (directory && event->len)
			note_file(leftovers, directory, event->name);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
}

static void *watch(void *context)
{
	const struct leftovers *leftovers = context;
	struct pollfd inputs[] = { { .fd = leftovers->stop_fd, .events = POLLIN },
				   { .fd = leftovers->inotify_fd, .events = POLLIN } };

	/* A writer may have only milliseconds to live. This applies to the one thread. */
	setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
	while (!inputs[0].revents) {
		if (poll(inputs, G_N_ELEMENTS(inputs), -1) > 0)
			read_events(leftovers);
	}
	return NULL;
}

static bool add_directory(struct leftovers *leftovers, const char *path)
{
	int id = inotify_add_watch(leftovers->inotify_fd, path, IN_CREATE | IN_ONLYDIR);

	if (id < 0 || g_hash_table_contains(leftovers->directories, GINT_TO_POINTER(id)))
		return id >= 0;

	struct watched_directory *directory = g_new(struct watched_directory, 1);

	directory->fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	directory->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return g_hash_table_insert(leftovers->directories, GINT_TO_POINTER(id), directory);
}

void leftovers_watch(struct leftovers *leftovers, uint32_t command_pid)
{
	for (guint i = 0; i < leftovers->heap_trackers->len; i++)
		heap_tracker_at(leftovers, i)->command_forked(command_pid);
	if (!leftovers->switches->len)
		return;
	leftovers->stop_fd = eventfd(0, EFD_CLOEXEC);
	leftovers->inotify_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	for (guint i = 0; i < leftovers->switches->len; i++) {
		const char *path = switch_directory(leftovers->switches->pdata[i]);

		if (leftovers->stop_fd < 0 || leftovers->inotify_fd < 0 ||
		    !add_directory(leftovers, path)) {
			say("warning: cannot watch %s (%s), so the runtimes' files will stay there; see the sysctls in fs.inotify",
			    path, g_strerror(errno));
			return;
		}
	}
	leftovers->watcher = g_thread_new("jitprof-watch", watch, leftovers);
}

static bool is_running(uint32_t pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, &stat) && (stat.state != 'Z' || stat.thread_count > 1);
}

static bool is_still_there(int directory_fd, const char *name, const struct statx *noted)
{
	struct statx file;

	return examine(directory_fd, name, &file) && file.stx_ino == noted->stx_ino &&
	       file.stx_btime.tv_sec == noted->stx_btime.tv_sec &&
	       file.stx_btime.tv_nsec == noted->stx_btime.tv_nsec;
}

static void remove_noted(void *id G_GNUC_UNUSED, void *watched, void *leftovers)
{
	struct watched_directory *directory = watched;
	GHashTableIter iterator;
	const char *name;
	const struct statx *noted;

	g_hash_table_iter_init(&iterator, directory->files);
	while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&noted)) {
		if (!is_running(writer_of(leftovers, name)) &&
		    is_still_there(directory->fd, name, noted))
			unlinkat(directory->fd, name, 0);
	}
	g_hash_table_unref(directory->files);
	close_fd(&directory->fd);
}

static DIR *open_directory(int parent_fd, const char *name)
{
	int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? NULL : fdopendir(fd);
}

/* A dump names its first function near its start. */
static bool is_from_postgresql(int directory_fd, const char *name)
{
	autoclose int fd =
		open_pinned_file(openat(directory_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	char start[64 * KIB];
	ssize_t size = pread(fd, start, sizeof(start), 0);

	return size > 0 &&
	       memmem(start, (size_t)size, POSTGRESQL_FUNCTION, strlen(POSTGRESQL_FUNCTION));
}

static void remove_dumps(const struct leftovers *leftovers, int parent_fd, const char *name)
{
	g_autoptr(DIR) directory = open_directory(parent_fd, name);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		uint32_t pid = writer_of(leftovers, entry->d_name);
		int fd = dirfd(directory);

		if (!pid || (is_running(pid) && is_descendant(pid)))
			continue;
		if (!is_from_postgresql(fd, entry->d_name))
			unlinkat(fd, entry->d_name, 0);
	}
	unlinkat(parent_fd, name, AT_REMOVEDIR);
}

/* Any user can write there, so this follows no link and goes no deeper than LLVM does. */
static void remove_private_directory(const struct leftovers *leftovers)
{
	size_t level = G_N_ELEMENTS(private_levels) - 1;
	g_autoptr(DIR) directory = open_directory(leftovers->private_fd, private_levels[level]);

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (*entry->d_name != '.')
			remove_dumps(leftovers, dirfd(directory), entry->d_name);
	}
	for (; level; level--)
		unlinkat(leftovers->private_fd, private_levels[level], AT_REMOVEDIR);
	if (rmdir(leftovers->private_path) && errno == ENOTEMPTY)
		say("kept %s: it has files that are in use, or that you asked for",
		    leftovers->private_path);
}

void leftovers_remove(struct leftovers *leftovers)
{
	if (leftovers->watcher) {
		eventfd_write(leftovers->stop_fd, 1);
		g_thread_join(leftovers->watcher);
	}
	for (guint i = 0; i < leftovers->heap_trackers->len; i++)
		heap_tracker_at(leftovers, i)->command_ended();
	g_hash_table_foreach(leftovers->directories, remove_noted, leftovers);
	if (leftovers->private_path)
		remove_private_directory(leftovers);
	close_fd(&leftovers->private_fd);
	close_fd(&leftovers->inotify_fd);
	close_fd(&leftovers->stop_fd);
	g_hash_table_unref(leftovers->directories);
	g_ptr_array_unref(leftovers->switches);
	g_ptr_array_unref(leftovers->heap_trackers);
	g_ptr_array_unref(leftovers->heap_variables);
	g_regex_unref(leftovers->table_name);
	g_free(leftovers->private_path);
	g_free(leftovers);
}
