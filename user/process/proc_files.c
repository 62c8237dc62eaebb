#include "user/process/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define MAX_FILE_SIZE (256 * MIB)
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40

/* Counted from the state, which follows the name. */
enum stat_field {
	STAT_STATE = 0,
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_THREADS = 17,
	STAT_START_TIME = 19,
	STAT_MEMORY_SIZE = 20,
	STAT_START_STACK = 25,
};

int proc_open(uint32_t id, const char *name, int flags)
{
	char path[128];

	g_snprintf(path, sizeof(path), "/proc/%u/%s", id, name);

	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		note_failure(errno);
	return fd;
}

GString *proc_read(int open_fd)
{
	autoclose int fd = open_fd;
	char chunk[16 * KIB];
	ssize_t size;

	if (fd < 0)
		return NULL;

	GString *text = g_string_new(NULL);

	while (text->len < MAX_FILE_SIZE && (size = read(fd, chunk, sizeof(chunk))) > 0)
		g_string_append_len(text, chunk, size);
	return text;
}

static uint64_t decimal(const char *text)
{
	return g_ascii_strtoull(text, NULL, 10);
}

bool proc_read_stat(uint32_t id, struct proc_stat *stat)
{
	g_autoptr(GString) text = proc_read(proc_open(id, "stat", O_RDONLY));
	/* The name may hold anything, brackets too. */
	char *name_end = text ? strrchr(text->str, ')') : NULL;
	const char *name = text ? strchr(text->str, '(') : NULL;

	if (!name || !name_end || !name_end[1])
		return false;

	g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", STAT_START_STACK + 2);

	if (g_strv_length(fields) <= STAT_START_STACK)
		return false;
	*stat = (struct proc_stat){
		.state = fields[STAT_STATE][0],
		.never_execed = decimal(fields[STAT_FLAGS]) & PF_FORKNOEXEC,
		.is_exiting = decimal(fields[STAT_FLAGS]) & PF_EXITING,
		.has_memory = decimal(fields[STAT_MEMORY_SIZE]),
		.parent_pid = (uint32_t)decimal(fields[STAT_PARENT]),
		.thread_count = (uint32_t)decimal(fields[STAT_THREADS]),
		.start_time = decimal(fields[STAT_START_TIME]) * CLOCK_TICK -
			      own_clock_offsets()->boottime,
		.start_stack = decimal(fields[STAT_START_STACK]),
	};
	*name_end = '\0';
	g_strlcpy(stat->name, name + 1, sizeof(stat->name));
	return true;
}

bool proc_started_at(const struct proc_stat *stat, uint64_t start_time)
{
	return start_time - stat->start_time < CLOCK_TICK;
}

static uint32_t last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	const char *end = line ? strchrnul(line + 1, '\n') : NULL;
	const char *tab = line ? memrchr(line, '\t', (size_t)(end - line)) : NULL;

	return tab ? (uint32_t)decimal(tab) : 0;
}

bool proc_read_status(uint32_t id, struct proc_status *status)
{
	g_autoptr(GString) text = proc_read(proc_open(id, "status", O_RDONLY));

	if (!text)
		return false;
	*status = (struct proc_status){
		.pid = last_number(text->str, "\nTgid:"),
		.inner_pid = last_number(text->str, "\nNStgid:"),
		.uid = last_number(text->str, "\nUid:"),
	};
	return status->pid;
}

static int read_descriptor_field(uint32_t id, int descriptor, const char *label, unsigned int base)
{
	g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor);
	g_autoptr(GString) text = proc_read(proc_open(id, name, O_RDONLY));
	const char *line = text ? strstr(text->str, label) : NULL;

	return line ? (int)g_ascii_strtoull(line + strlen(label), NULL, base) : -1;
}

int proc_read_open_flags(uint32_t id, int descriptor)
{
	return read_descriptor_field(id, descriptor, "\nflags:", 8);
}

int proc_read_mount_id(uint32_t id, int descriptor)
{
	return read_descriptor_field(id, descriptor, "\nmnt_id:", 10);
}

GArray *proc_list(const char *directory)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	const char *name;

	while (entries && (name = g_dir_read_name(entries))) {
		uint32_t id = (uint32_t)decimal(name);

		if (g_ascii_isdigit(*name))
			g_array_append_val(ids, id);
	}
	return ids;
}

GArray *proc_with_descendants(const GArray *pids)
{
	g_autoptr(GHashTable) children =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GArray) all = proc_list("/proc");
	GArray *found = g_array_copy((GArray *)pids);
	struct proc_stat stat;

	for (guint i = 0; i < all->len; i++) {
		uint32_t pid = g_array_index(all, uint32_t, i);

		if (!proc_read_stat(pid, &stat))
			continue;

		void *parent = GUINT_TO_POINTER(stat.parent_pid);

		if (!g_hash_table_contains(children, parent))
			g_hash_table_insert(children, parent,
					    g_array_new(FALSE, FALSE, sizeof(pid)));
		g_array_append_val(g_hash_table_lookup(children, parent), pid);
	}
	for (guint i = 0; i < found->len; i++) {
		void *parent = GUINT_TO_POINTER(g_array_index(found, uint32_t, i));
		const GArray *more = g_hash_table_lookup(children, parent);

		if (more)
			g_array_append_vals(found, more->data, more->len);
		g_hash_table_remove(children, parent);
	}
	return found;
}
