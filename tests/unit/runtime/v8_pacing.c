#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/process/memory.h"
#include "user/runtime/v8/inspector/pacing.h"

#define PAUSE (10 * MILLISECOND)

TEST(a_busy_program_is_sampled_at_a_wider_interval)
{
	ck_assert_uint_eq(sampling_interval(1, 512), MIB);
	ck_assert_uint_eq(sampling_interval(0, 512), 256 * KIB);
	ck_assert_uint_eq(sampling_interval(1, 4096), 128 * KIB);
	ck_assert_uint_eq(sampling_interval(0, UINT32_MAX), 4 * KIB);
}

TEST(looks_are_rare_only_where_a_busy_program_has_much_code)
{
	ck_assert_uint_eq(gap_between_looks(PAUSE, 1, 100 * KIB), 500 * MILLISECOND);
	ck_assert_uint_eq(gap_between_looks(PAUSE, 0, 1408 * KIB), 500 * MILLISECOND);
	ck_assert_uint_eq(gap_between_looks(PAUSE, 1, 1408 * KIB), 50500 * MILLISECOND);
	ck_assert_uint_eq(gap_between_looks(0, 0, 0), 200 * MILLISECOND);
}

TEST(only_the_written_pages_of_a_reservation_count)
{
	size_t page = (size_t)getpagesize();
	size_t size = 2000 * page;
	char *range = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct process *process = process_new((uint32_t)getpid(), NULL);

	ck_assert(process_identify(process));
	memset(range, 0, size / 2);
	range[0] = range[512 * page] = range[size - page] = 1;
	ck_assert_uint_eq(process_filled_size(process, (uintptr_t)range, size), 3 * page);
	process_unref(process);
}
