#include "user/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "user/process/cgroup.h"
#include "user/process/file_proxy.h"
#include "user/process/jit/jit_tables.h"
#include "user/process/mappings.h"
#include "user/process/proc_files.h"

#define MAX_WARNINGS 8
#define UNAVAILABLE (-2)
#define PAGE_IS_PRESENT (UINT64_C(1) << 63) /* in /proc/PID/pagemap */

struct process_caches *process_caches_new(void)
{
	struct process_caches *caches = g_new0(struct process_caches, 1);

	file_proxy_install();
	caches->files = file_cache_new();
	caches->roots = target_roots_new();
	caches->map_lengths = g_hash_table_new(NULL, NULL);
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

	g_clear_pointer(&process->tables, jit_tables_free);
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

static bool has_current_root(const struct process *process)
{
	if (!process->root)
		return false;

	struct root_identity pinned = target_root_identity(process->root);

	return !process->facts.root.inode || !memcmp(&pinned, &process->facts.root, sizeof(pinned));
}

static void pin_root(struct process *process)
{
	GHashTable *roots = process->caches->roots;
	struct target_root *root = target_root_find(roots, process->facts.root);

	if (!root)
		root = target_root_adopt(roots, process_open_proc(process, "root", O_PATH));
	if (!root && process->facts.parent_pid) {
		/* It has gone already, but its parent may well have the same root. */
		struct target_root *parents = target_root_adopt(
			roots, proc_open(process->facts.parent_pid, "root", O_PATH));

		root = target_root_find(roots, process->facts.root);
		g_clear_pointer(&parents, target_root_unref);
	}
	if (!root)
		return;
	g_clear_pointer(&process->root, target_root_unref);
	process->root = root;
}

static void read_cgroup(struct process *process)
{
	uint64_t failures = passing_failures();
	g_autoptr(GString) text = proc_read(process_open_proc(process, "cgroup", O_RDONLY));

	if (passing_failures() != failures)
		return;
	/* A process that has gone already was in its parent's, if it had its parent's root. */
	if (!text && process->root && process->facts.parent_pid) {
		struct target_root *parents =
			target_root_adopt(process->caches->roots,
					  proc_open(process->facts.parent_pid, "root", O_PATH));

		if (parents == process->root)
			text = proc_read(proc_open(process->facts.parent_pid, "cgroup", O_RDONLY));
		g_clear_pointer(&parents, target_root_unref);
	}
	process->cgroup = parse_cgroup(text ? text->str : "");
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

void process_attach(struct process *process)
{
	if (!has_current_root(process))
		pin_root(process);
	if (!process->cgroup)
		read_cgroup(process);
	if (process->needs_scan)
		process_scan_mappings(process);
}

/* Opens the file the first time, and again only after a passing failure. */
static int keep_open(struct process *process, int *fd, const char *name)
{
	uint64_t failures = passing_failures();

	if (*fd != -1)
		return *fd;
	*fd = process_open_proc(process, name, O_RDONLY);
	if (*fd < 0 && passing_failures() == failures)
		*fd = UNAVAILABLE;
	return *fd;
}

/* Only executable mappings are known, and a remote program's data may be anywhere. */
static bool may_hang(const struct process *process, uint64_t address)
{
	if (process->remote_file)
		return true;

	const struct mapping *mapping = address_space_find(&process->space, address, UINT64_MAX);

	return mapping && mapping->may_hang;
}

static bool is_resident(struct process *process, uint64_t address, size_t size)
{
	uint64_t page_size = (uint64_t)getpagesize();
	int fd = keep_open(process, &process->pagemap_fd, "pagemap");
	uint64_t entry;

	for (uint64_t page = address / page_size; page * page_size < address + size; page++) {
		if (!read_at(fd, page * sizeof(entry), &entry, sizeof(entry)))
			return false;
		if (!(entry & PAGE_IS_PRESENT))
			return false;
	}
	return true;
}

bool process_is_on_hung_mount(const struct process *process)
{
	struct statfs file_system;

	return process->remote_file &&
	       !file_proxy_statfs(process->remote_file->elf->fd, &file_system);
}

/* A fault that hangs holds a lock of the target's, so the file system has to answer first. */
static ssize_t read_with_faults(struct process *process, uint64_t address, void *buffer,
				size_t size)
{
	if (!process->remote_file || process_is_on_hung_mount(process))
		return -1;
	return file_proxy_read_memory(device_of(process->remote_file->elf->fd), process->memory_fd,
				      address, buffer, size);
}

size_t process_read_some(struct process *process, uint64_t address, void *buffer, size_t size)
{
	/* Unlike process_vm_readv, this is bound to one image, and userfaultfd cannot stall it. */
	int fd = keep_open(process, &process->memory_fd, "mem");

	if (fd < 0)
		return 0;

	ssize_t result = may_hang(process, address) && !is_resident(process, address, size)
				 ? read_with_faults(process, address, buffer, size)
				 : pread(fd, buffer, size, (off_t)address);

	return result > 0 ? (size_t)result : 0;
}

struct clock_offsets process_clock_offsets(struct process *process)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "timens_offsets", O_RDONLY));

	return text && text->len ? parse_clock_offsets(text->str) : *own_clock_offsets();
}

bool process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
	return process_read_some(process, address, buffer, size) == size;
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
