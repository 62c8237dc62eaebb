#include "user/process/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "user/process/proc_files.h"
#include "user/process/remapped_code.h"

#define DELETED_SUFFIX " (deleted)"

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_maps_line(char *line, struct mapping *mapping)
{
	*mapping = (struct mapping){ .start = g_ascii_strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	mapping->end = g_ascii_strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5 || line[3] != 'x')
		return false;
	mapping->shared = line[4] == 's';
	mapping->offset = g_ascii_strtoull(line + 5, &line, 16);
	line = strchrnul(line + (*line != '\0'), ' ');
	mapping->inode = g_ascii_strtoull(line, &line, 10);
	line += strspn(line, " ");
	mapping->path = *line ? line : "//anon";
	return true;
}

/* /proc shows a chrooted process's paths from outside; the side band shows them from inside. */
static char *read_root_prefix(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/root", pid);
	g_autofree char *root = g_file_read_link(link, NULL);

	return g_strconcat(root && strcmp(root, "/") != 0 ? root : "", "/", NULL);
}

static bool scan_proc(struct process *process)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "maps", O_RDONLY));
	g_autofree char *prefix = read_root_prefix(process->pid);
	char *rest = text ? text->str : NULL;
	struct mapping template;

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (!parse_maps_line(line, &template))
			continue;
		if (g_str_has_prefix(template.path, prefix))
			template.path += strlen(prefix) - 1;

		struct mapping *mapping = mapping_new(&template);

		address_space_fill(&process->space, mapping);
		mapping_unref(mapping);
	}
	return text && text->len;
}

/* NOLINTNEXTLINE(misc-no-recursion): only through ancestors that have never been scanned */
void process_scan_mappings(struct process *process)
{
	struct process *parent = process->parent;
	uint64_t failures = passing_failures();
	bool was_read = scan_proc(process);

	process->needs_scan = passing_failures() != failures;
	process->mappings_version++;
	if (was_read || !parent)
		return;
	if (parent->needs_scan && process_identify(parent) &&
	    parent->facts.start_stack == process->facts.start_stack)
		process_scan_mappings(parent);
	address_space_inherit(&process->space, &parent->space, process->born_at);
}

bool mapping_is_anonymous(const struct mapping *mapping)
{
	static const char *const prefixes[] = { "//anon",    "[anon", "[heap]",	       "[stack",
						"/dev/zero", "/SYSV", "/anon_hugepage" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(mapping->path, prefixes[i]))
			return true;
	}
	return false;
}

/* The device is not compared: on overlayfs and btrfs, mappings and stat disagree about it. */
static int keep_if_same_inode(int open_fd, const struct mapping *mapping, bool may_have_changed)
{
	autoclose int fd = open_fd;
	struct stat status;

	if (fd < 0 || !file_status(fd, &status))
		return -1;

	uint64_t mapped_at =
		mapping->created_at + clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC);
	/* Once nothing maps it, the file can be rewritten, or its number given to another. */
	bool may_be_other =
		!may_have_changed && mapping->created_at && timespec_ns(status.st_ctim) > mapped_at;

	if (status.st_ino == mapping->inode && !may_be_other)
		return steal_fd(&fd);
	errno = ESTALE;
	return -1;
}

int process_open_mapped_file(struct process *process, const struct mapping *mapping,
			     bool is_still_written)
{
	char name[64];
	int fd = -1;

	errno = ESRCH;
	if (process->root && !g_str_has_suffix(mapping->path, DELETED_SUFFIX))
		fd = keep_if_same_inode(target_root_open(process->root, mapping->path, true),
					mapping, is_still_written);
	if (fd >= 0)
		return fd;

	int number = errno;

	/* This reaches deleted and replaced files too, but takes CAP_SYS_ADMIN. */
	g_snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		   mapping->end);
	fd = keep_if_same_inode(open_pinned_file(process_open_proc(process, name, O_PATH)), mapping,
				true);
	if (fd < 0)
		fd = keep_if_same_inode(open_pinned_file(process_open_proc(process, "exe", O_PATH)),
					mapping, true);
	errno = number;
	return fd;
}

static enum backing open_backing(struct process *process, struct mapping *mapping)
{
	struct file_cache *files = process->caches->files;

	if (mapping_is_anonymous(mapping))
		return BACKING_JIT;
	/* A 32-bit process has another image, and always has it below 4 GiB. */
	if (!strcmp(mapping->path, "[vdso]") && mapping->start > UINT32_MAX)
		mapping->file = file_cache_vdso(files);
	if (*mapping->path == '[')
		return mapping->file ? BACKING_ELF : BACKING_UNREADABLE;

	uint64_t failures = passing_failures();
	autoclose int fd = process_open_mapped_file(process, mapping, false);

	if (fd < 0 && g_str_has_prefix(mapping->path, "/memfd:"))
		return BACKING_JIT;
	mapping->may_hang = fd < 0 || is_remote_file(fd);
	if (fd < 0) {
		process_warn(process, "cannot read %s: %s", mapping->path,
			     errno == ESTALE || errno == ESRCH || errno == ENOENT
				     ? "it has been deleted or replaced"
				     : open_failure_text(errno));
		return BACKING_UNREADABLE;
	}
	if (!elf_has_magic(fd) && passing_failures() == failures)
		return BACKING_JIT;
	mapping->file = file_cache_get(files, steal_fd(&fd), mapping->path);
	if (mapping->file)
		return BACKING_ELF;
	process_warn(process, "cannot read %s: %s", mapping->path,
		     passing_failures() == failures ? "it is a damaged ELF file"
						    : open_failure_text(ETIMEDOUT));
	return BACKING_UNREADABLE;
}

static bool has_remote_file(const struct mapping *mapping)
{
	return mapping->file && mapping->may_hang;
}

void process_recheck_mappings(struct process *process)
{
	for (size_t i = 0; i < address_space_count(&process->space); i++) {
		struct mapping *mapping = address_space_at(&process->space, i);

		if (has_remote_file(mapping))
			mapped_file_reload(mapping->file);
		if (mapping->backing == BACKING_ELF)
			continue;
		mapping->backing = BACKING_UNCHECKED;
		mapping->was_searched = false;
	}
	process->mappings_version++;
	process->space.version = unique_id();
}

enum backing process_check_file(struct process *process, struct mapping *mapping)
{
	if (mapping->backing == BACKING_UNCHECKED)
		mapping->backing = open_backing(process, mapping);
	return mapping->backing;
}

enum backing process_check_backing(struct process *process, struct mapping *mapping)
{
	if (mapping->backing == BACKING_UNCHECKED &&
	    process_check_file(process, mapping) == BACKING_JIT &&
	    recognise_remapped_code(process, mapping))
		mapping->backing = BACKING_ELF;
	if (!process->remote_file && has_remote_file(mapping))
		process->remote_file = mapped_file_ref(mapping->file);
	return mapping->backing;
}

void process_prepare_debug_info(struct process *process, struct mapped_file *file,
				bool asks_debuginfod, enum dwarf_use dwarf)
{
	if (file->debug_info)
		return;

	struct debug_search search = { file->path, target_root_dup(process->root), open_in_root,
				       asks_debuginfod, dwarf };

	file->debug_info = debug_info_new(file->elf, &search);
}

bool mapping_file_address(const struct mapping *mapping, uint64_t address, uint64_t *in_file)
{
	uint64_t offset = address - mapping->start + mapping->offset;
	const struct elf_segment *segment = elf_file_segment_at_offset(mapping->file->elf, offset);

	if (segment)
		*in_file = offset - segment->offset + segment->address;
	return segment;
}
