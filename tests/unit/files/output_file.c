#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/files/output_file.h"

TEST(a_plain_file_replaces_a_link_and_not_its_target)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *victim = g_build_filename(directory, "victim", NULL);
	g_autofree char *path = g_build_filename(directory, "profile", NULL);
	struct output_file file = {
		.path = path, .owner = (uid_t)-1, .group = (gid_t)-1, .is_plain = true
	};
	g_autoptr(GString) contents = g_string_new("new");
	g_autofree char *left = NULL;

	ck_assert(g_file_set_contents(victim, "old", -1, NULL) && !symlink(victim, path));
	ck_assert(output_file_write(&file, contents, NULL));
	ck_assert(g_file_get_contents(victim, &left, NULL, NULL));
	ck_assert_str_eq(left, "old");
	ck_assert(!g_file_test(path, G_FILE_TEST_IS_SYMLINK));
	ck_assert(!g_unlink(path) && !g_unlink(victim) && !g_rmdir(directory));
}

TEST(a_temporary_file_is_removed_only_once_its_writer_has_gone)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
	g_autofree char *path = g_build_filename(directory, TEMPORARY_PREFIX "Ab12Cd", NULL);
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	ck_assert(fd >= 0 && !flock(fd, LOCK_EX));
	remove_temporary_files(directory);
	ck_assert(g_file_test(path, G_FILE_TEST_EXISTS));
	close_fd(&fd);
	remove_temporary_files(directory);
	ck_assert(!g_rmdir(directory));
}
