#include "resolve/base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "resolve/base/clocks.h"

#define HASH_BLOCK_SIZE 16

static _Thread_local uint64_t passing_failure_count;
static const struct remote_files *remote_files;

void close_fd(int *fd)
{
	if (*fd >= 0)
		close(steal_fd(fd));
}

int steal_fd(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

void watch_for_input(int epoll_fd, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

bool fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_FAILED, format, arguments));
	va_end(arguments);
	return false;
}

void note_failure(int number)
{
	passing_failure_count += number == EMFILE || number == ENFILE || number == ENOMEM ||
				 number == EAGAIN || number == ETIMEDOUT;
}

uint64_t passing_failures(void)
{
	return passing_failure_count;
}

void set_remote_files(const struct remote_files *files)
{
	remote_files = files;
}

bool is_remote_file(int fd)
{
	return remote_files && fd >= 0 && (fcntl(fd, F_GETFL) & O_PATH);
}

ssize_t read_some_at(int fd, uint64_t offset, void *buffer, size_t size)
{
	ssize_t result = pread(fd, buffer, size, (off_t)offset);

	if (result < 0 && errno == EBADF && is_remote_file(fd))
		return remote_files->read(fd, offset, buffer, size);
	return result;
}

bool file_status(int fd, struct stat *status)
{
	return is_remote_file(fd) ? remote_files->stat(fd, status) : !fstat(fd, status);
}

bool read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
	return read_some_at(fd, offset, buffer, size) == (ssize_t)size;
}

bool is_same_file(int first, int second)
{
	struct stat one;
	struct stat other;

	return file_status(first, &one) && file_status(second, &other) &&
	       one.st_ino == other.st_ino && one.st_dev == other.st_dev;
}

void prefer_huge_pages(void *buffer, size_t size)
{
	size_t margin = (uintptr_t)buffer % (size_t)getpagesize();

	/* From the page's start, so that a block that malloc has mapped stays one mapping. */
	if (size >= 4 * MIB)
		madvise((char *)buffer - margin, size + margin, MADV_HUGEPAGE);
}

int memory_file(const void *bytes, size_t size)
{
	autoclose int fd = memfd_create("jitprof", MFD_CLOEXEC);

	if (fd < 0)
		note_failure(errno);
	return fd >= 0 && write(fd, bytes, size) == (ssize_t)size ? steal_fd(&fd) : -1;
}

uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	if (clock == CLOCK_MONOTONIC)
		return timespec_ns(now) - own_clock_offsets()->monotonic;
	if (clock == CLOCK_BOOTTIME)
		return timespec_ns(now) - own_clock_offsets()->boottime;
	return timespec_ns(now);
}

uint64_t date_time_ns(GDateTime *time)
{
	gint64 milliseconds =
		g_date_time_to_unix(time) * 1000 + (g_date_time_get_microsecond(time) + 500) / 1000;

	return (uint64_t)CLAMP(milliseconds, 0, (gint64)(UINT64_MAX / MILLISECOND)) * MILLISECOND;
}

uint64_t unique_id(void)
{
	static _Atomic uint64_t last;

	return atomic_fetch_add(&last, 1) + 1;
}

static uint64_t hash_block(const char *block, uint64_t place)
{
	uint64_t words[2];

	memcpy(words, block, sizeof(words));

	unsigned __int128 product =
		(unsigned __int128)(words[0] ^ (UINT64_C(0x9e3779b97f4a7c15) + place)) *
		(words[1] ^ UINT64_C(0xd6e8feb86659fd93));

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Every line of a map goes through this, so each 16 bytes take one independent multiplication. */
uint64_t hash_bytes(const char *bytes, size_t length)
{
	uint64_t hash = 0;

	if (length < HASH_BLOCK_SIZE) {
		for (size_t at = 0; at < length; at++)
			hash = hash_pair(hash, (uint8_t)bytes[at]);
		return hash_pair(length, hash);
	}
	hash = hash_block(bytes + length - HASH_BLOCK_SIZE, length);
#pragma GCC unroll 4
	for (size_t at = 0; at + HASH_BLOCK_SIZE < length; at += HASH_BLOCK_SIZE)
		hash += hash_block(bytes + at, at);
	return hash_pair(length, hash);
}

size_t count_at_or_below(const void *elements, size_t count, size_t stride, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)elements + middle * stride) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

const void *last_at_or_below(const void *elements, size_t count, size_t stride, uint64_t key)
{
	count = count_at_or_below(elements, count, stride, key);
	return count ? (const char *)elements + (count - 1) * stride : NULL;
}

const void *last_in_array_at_or_below(GArray *array, uint64_t key)
{
	return array ? last_at_or_below(array->data, array->len, g_array_get_element_size(array),
					key)
		     : NULL;
}

int compare_leading_u64(const void *left, const void *right)
{
	uint64_t first = *(const uint64_t *)left;
	uint64_t second = *(const uint64_t *)right;

	return (first > second) - (first < second);
}

int compare_leading_u64_falling(const void *left, const void *right)
{
	return -compare_leading_u64(left, right);
}

int compare_leading_u64_with_data(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	return compare_leading_u64(left, right);
}
