#include "user/process/backing_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#define DELETED_SUFFIX " (deleted)"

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

/* A program may carry its runtime's images after its own end, and map them as code. */
static bool is_past_segments(const struct mapping *mapping)
{
	const GArray *segments = mapping->file->elf->segments;

	for (guint i = 0; i < segments->len; i++) {
		const struct elf_segment *segment = &g_array_index(segments, struct elf_segment, i);

		if (mapping->offset < segment->offset + segment->size)
			return false;
	}
	return segments->len;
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
	if (mapping->file && is_past_segments(mapping)) {
		g_clear_pointer(&mapping->file, mapped_file_unref);
		return BACKING_JIT;
	}
	if (mapping->file)
		return BACKING_ELF;
	process_warn(process, "cannot read %s: %s", mapping->path,
		     passing_failures() == failures ? "it is a damaged ELF file"
						    : open_failure_text(ETIMEDOUT));
	return BACKING_UNREADABLE;
}

enum backing process_check_file(struct process *process, struct mapping *mapping)
{
	if (mapping->backing == BACKING_UNCHECKED)
		mapping->backing = open_backing(process, mapping);
	return mapping->backing;
}
