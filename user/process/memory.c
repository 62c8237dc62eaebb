#include "user/process/memory.h"

#include <fcntl.h>
#include <unistd.h>

#include "user/process/file_proxy.h"

#define BYTES_PER_READ (2 * KIB)
#define PAGES_PER_READ 512
#define TELLING_BYTES 256
#define UNAVAILABLE (-2)
#define PAGE_IS_PRESENT (UINT64_C(1) << 63) /* in /proc/PID/pagemap */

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

void process_limit_reads(struct process *process)
{
	process->has_read_limit = true;
	process->read_count = 0;
}

void process_unlimit_reads(struct process *process)
{
	process->has_read_limit = false;
}

void process_charge_reads(struct process *process, size_t count)
{
	process->read_count += count;
}

bool process_is_out_of_reads(const struct process *process)
{
	return process->has_read_limit && process->read_count > MAX_READS_PER_SAMPLE;
}

size_t process_read_some(struct process *process, uint64_t address, void *buffer, size_t size)
{
	process_charge_reads(process, 1 + size / BYTES_PER_READ);
	if (process_is_out_of_reads(process))
		return 0;

	/* Unlike process_vm_readv, this is bound to one image, and userfaultfd cannot stall it. */
	int fd = keep_open(process, &process->memory_fd, "mem");

	if (fd < 0)
		return 0;

	ssize_t result = may_hang(process, address) && !is_resident(process, address, size)
				 ? read_with_faults(process, address, buffer, size)
				 : pread(fd, buffer, size, (off_t)address);

	return result > 0 ? (size_t)result : 0;
}

bool process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
	return process_read_some(process, address, buffer, size) == size;
}

bool process_read_remote(struct process *process, int file_fd, uint64_t address, void *buffer,
			 size_t size)
{
	struct statfs file_system;

	if (is_resident(process, address, size))
		return process_read(process, address, buffer, size);

	int fd = keep_open(process, &process->memory_fd, "mem");

	return fd >= 0 && file_proxy_statfs(file_fd, &file_system) &&
	       file_proxy_read_memory(device_of(file_fd), fd, address, buffer, size) ==
		       (ssize_t)size;
}

static bool starts_with_zeros(struct process *process, uint64_t address)
{
	static const char zeros[TELLING_BYTES];
	char bytes[TELLING_BYTES];

	return !process_read(process, address, bytes, sizeof(bytes)) ||
	       !memcmp(bytes, zeros, sizeof(bytes));
}

/* Being in memory is not enough, as one write can bring in a huge page. */
uint64_t process_filled_size(struct process *process, uint64_t start, uint64_t size)
{
	uint64_t page_size = (uint64_t)getpagesize();
	uint64_t end = (start + size) / page_size;
	int fd = keep_open(process, &process->pagemap_fd, "pagemap");
	uint64_t entries[PAGES_PER_READ];
	uint64_t filled = 0;

	for (uint64_t page = start / page_size; page < end; page += PAGES_PER_READ) {
		size_t count = MIN(end - page, PAGES_PER_READ);

		if (!read_at(fd, page * sizeof(*entries), entries, count * sizeof(*entries)))
			break;
		for (size_t i = 0; i < count; i++)
			filled += entries[i] & PAGE_IS_PRESENT &&
				  !starts_with_zeros(process, (page + i) * page_size);
	}
	return filled * page_size;
}
