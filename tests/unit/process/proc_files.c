#include "user/process/proc_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/unit.h"

TEST(a_huge_file_is_cut)
{
	int fd = text_file("");

	ck_assert_int_eq(ftruncate(fd, 2 * GIB), 0);

	g_autoptr(GString) text = proc_read(fd);

	ck_assert_uint_eq(text->len, 256 * MIB);
}

TEST(a_descriptors_mount_is_the_one_that_statx_gives)
{
	autoclose int fd = open("/proc", O_PATH | O_CLOEXEC);
	struct statx status;

	ck_assert_int_eq(statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status), 0);
	ck_assert_int_eq(proc_read_mount_id((uint32_t)getpid(), fd), (int)status.stx_mnt_id);
}
