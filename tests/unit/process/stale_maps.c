#include "user/process/jit/stale_maps.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"

/* An old map that is this process's descriptor number `place`, with none free below it. */
static int hold_old_map(int place)
{
	static const struct timespec long_ago[] = { { .tv_sec = 1 }, { .tv_sec = 1 } };
	int filler = text_file("");
	struct rlimit limit;

	ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
	limit.rlim_cur = limit.rlim_max;
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
	for (int fd = filler; fd < place - 1;)
		require((fd = dup(filler)) >= 0, "the hard limit on open files is too low");

	int map = text_file("1000 40 f\n");

	ck_assert_int_eq(map, place);
	ck_assert_int_eq(futimens(map, long_ago), 0);
	return map;
}

TEST_ROUNDS(a_map_behind_too_many_descriptors_is_left_over, 2)
{
	struct process *process = process_new((uint32_t)getpid(), NULL);

	ck_assert(process_identify(process));
	ck_assert_int_eq(is_left_over(process, hold_old_map(4095 + round)), round);
	process_unref(process);
}
