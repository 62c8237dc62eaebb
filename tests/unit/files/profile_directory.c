#include "user/files/profile_directory.h"
#include "tests/unit/unit.h"

/* An earlier agent's files are deleted by the names that their dates give. */
TEST(a_name_gives_its_date_to_the_millisecond)
{
	for (uint64_t time = 1900000020 * SECOND; time < 1900000080 * SECOND; time += MILLISECOND) {
		g_autofree char *path = profile_file_path("directory", time);

		require(profile_file_date(path) == time, "%s", path);
	}
}
