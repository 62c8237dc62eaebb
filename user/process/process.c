#include "user/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/process/file_proxy.h"
#include "user/process/proc_files.h"

#define MAX_WARNINGS 8

struct process_caches *process_caches_new(const char *const *map_variables)
{
	struct process_caches *caches = g_new0(struct process_caches, 1);

	file_proxy_install();
	caches->map_variables = map_variables;
	caches->files = file_cache_new();
	caches->roots = target_roots_new();
	caches->map_lengths = g_hash_table_new(NULL, NULL);
	caches->table_reading = (struct cpu_budget){ .one_part_in = 2, .counts_waiting = true };
	caches->own_root = target_root_adopt(caches->roots, open("/", O_PATH | O_CLOEXEC));
	return caches;
}

void process_caches_free(struct process_caches *caches)
{
	g_clear_pointer(&caches->own_root, target_root_unref);
	g_hash_table_unref(caches->roots);
	g_hash_table_unref(caches->map_lengths);
	file_cache_free(caches->files);
	g_free(caches);
}

struct process *process_new(uint32_t pid, struct process_caches *caches)
{
	struct process *process = g_rc_box_new0(struct process);

	process->pid = pid;
	process->caches = caches;
	process->memory_fd = process->pagemap_fd = -1;
	process->needs_scan = true;
	process->mappings_version = 1;
	process->warnings = g_ptr_array_new_with_free_func(g_free);
	address_space_init(&process->space);
	return process;
}

struct process *process_ref(struct process *process)
{
	return g_rc_box_acquire(process);
}

static void clear_process(void *data)
{
	struct process *process = data;

	g_datalist_clear(&process->attachments);
	g_clear_pointer(&process->parent, process_unref);
	g_clear_pointer(&process->root, target_root_unref);
	address_space_clear(&process->space);
	close_fd(&process->memory_fd);
	close_fd(&process->pagemap_fd);
	g_clear_pointer(&process->remote_file, mapped_file_unref);
	g_free(process->cgroup);
	g_ptr_array_unref(process->warnings);
}

void process_unref(struct process *process)
{
	g_rc_box_release_full(process, clear_process);
}

static GArray *list_threads(uint32_t pid)
{
	g_autofree char *directory = g_strdup_printf("/proc/%u/task", pid);

	return proc_list(directory);
}

bool process_identify(struct process *process)
{
	struct proc_status status;
	struct proc_stat stat;

	if (process->is_identified)
		return true;
	if (process->ended_at || !proc_read_stat(process->pid, &stat) ||
	    !proc_read_status(process->pid, &status))
		return false;
	process->facts = (struct process_facts){
		.start_time = stat.start_time,
		.start_stack = stat.start_stack,
		.inner_pid = status.inner_pid,
		.parent_pid = stat.parent_pid,
		.uid = status.uid,
		.never_execed = stat.never_execed,
	};
	memcpy(process->facts.name, stat.name, sizeof(stat.name));
	return true;
}

/* Each exec puts the stack somewhere else, so its start tells the images of one process apart. */
static int open_through_thread(struct process *process, uint32_t tid, const char *name, int flags)
{
	autoclose int fd = proc_open(tid, name, flags);
	struct proc_stat stat;

	if (fd < 0 && errno == EMFILE)
		process_warn(process, "%s", open_failure_text(errno));
	if (fd < 0 && errno == EACCES && proc_read_stat(tid, &stat) && stat.has_memory)
		process_warn(process, "cannot read its /proc files; run with sudo or %s",
			     stat.start_stack ? "CAP_DAC_READ_SEARCH" : "CAP_SYS_PTRACE");
	if (fd < 0 || !proc_read_stat(tid, &stat) || !stat.start_stack ||
	    (process->facts.start_stack && stat.start_stack != process->facts.start_stack))
		return -1;
	if (tid != process->pid && !proc_read_stat(process->pid, &stat))
		return -1;
	return proc_started_at(&stat, process->facts.start_time) ? steal_fd(&fd) : -1;
}

int process_open_proc(struct process *process, const char *name, int flags)
{
	struct proc_stat stat;

	if (process->ended_at)
		return -1;

	int fd = open_through_thread(process, process->pid, name, flags);

	if (fd >= 0 || !proc_read_stat(process->pid, &stat) || stat.state != 'Z')
		return fd;

	/* The main thread has exited and left the others running. */
	g_autoptr(GArray) threads = list_threads(process->pid);

	for (guint i = 1; fd < 0 && i < MIN(threads->len, 8); i++)
		fd = open_through_thread(process, g_array_index(threads, uint32_t, i), name, flags);
	return fd;
}

uint64_t process_age(const struct process *process)
{
	return clock_now(CLOCK_BOOTTIME) - process->facts.start_time;
}

int64_t process_started_at(const struct process *process)
{
	uint64_t age = process_age(process);

	return (int64_t)(clock_now(CLOCK_MONOTONIC) - age);
}

struct clock_offsets process_clock_offsets(struct process *process)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "timens_offsets", O_RDONLY));

	return text && text->len ? parse_clock_offsets(text->str) : *own_clock_offsets();
}

uint64_t process_getauxval(struct process *process, uint64_t type)
{
	g_autoptr(GString) vector = proc_read(process_open_proc(process, "auxv", O_RDONLY));
	Elf64_auxv_t pair;

	for (size_t at = 0; vector && at + sizeof(pair) <= vector->len; at += sizeof(pair)) {
		memcpy(&pair, vector->str + at, sizeof(pair));
		if (pair.a_type == type)
			return pair.a_un.a_val;
	}
	return 0;
}

char *process_getenv(struct process *process, const char *name)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "environ", O_RDONLY));
	size_t length = strlen(name);

	for (size_t i = 0; text && i < text->len; i += strlen(text->str + i) + 1) {
		if (!strncmp(text->str + i, name, length) && text->str[i + length] == '=')
			return g_strdup(text->str + i + length + 1);
	}
	return NULL;
}

void process_warn(struct process *process, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (process->warnings->len < MAX_WARNINGS &&
	    !g_ptr_array_find_with_equal_func(process->warnings, text, g_str_equal, NULL))
		g_ptr_array_add(process->warnings, g_steal_pointer(&text));
}
