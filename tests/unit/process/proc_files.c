#include "user/process/proc_files.h"

#include <unistd.h>

#include "tests/unit/unit.h"

TEST(a_huge_file_is_cut)
{
	int fd = text_file("");

	ck_assert_int_eq(ftruncate(fd, 2 * GIB), 0);

	g_autoptr(GString) text = proc_read(fd);

	ck_assert_uint_eq(text->len, 256 * MIB);
}
