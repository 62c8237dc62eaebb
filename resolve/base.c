#include "resolve/base.h"

#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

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

bool read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
	return pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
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
