#include "resolve/base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

/* With all of xxHash inline, libjitresolve needs no further library. */
#define XXH_INLINE_ALL
#include <xxhash.h>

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

int memory_file(const void *bytes, size_t size)
{
	autoclose int fd = memfd_create("jitprof", MFD_CLOEXEC);

	if (fd < 0)
		note_failure(errno);
	return fd >= 0 && write(fd, bytes, size) == (ssize_t)size ? steal_fd(&fd) : -1;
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

uint64_t hash_bytes(const char *bytes, size_t length)
{
	return XXH3_64bits(bytes, length);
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
