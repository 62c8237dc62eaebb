#include "user/process/attach.h"

#include <fcntl.h>

#include "user/process/cgroup.h"
#include "user/process/mappings.h"
#include "user/process/proc_files.h"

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
		/* The process has gone, but its parent may well have the same root. */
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

void process_attach(struct process *process)
{
	if (!has_current_root(process))
		pin_root(process);
	if (!process->cgroup)
		read_cgroup(process);
	if (process->needs_scan)
		process_scan_mappings(process);
}
