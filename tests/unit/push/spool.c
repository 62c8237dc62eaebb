#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/push/pyroscope.h"
#include "user/push/spool.h"

static void put(const char *directory, const char *name, const char *bytes, size_t size)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);

	ck_assert(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

TEST(a_spool_of_the_first_release_is_taken_up_without_its_temporary_files)
{
	static const char request[] = "name=app\0body";
	g_autofree char *path = g_dir_make_tmp(NULL, NULL);
	struct spool spool;

	put(path, "1900000000000000000.request", request, sizeof(request));
	put(path, "1900000000000000001.request.Ab12Cd", "half", 4);
	put(path, ".jitprof-Ab12Cd", "half", 4);
	ck_assert(spool_open(&spool, &pyroscope_protocol, path, MIB, NULL));
	ck_assert_uint_eq(spool.requests.length, 1);

	g_autoptr(GBytes) bytes = spool_read(&spool, spool.requests.head->data, NULL);

	ck_assert_mem_eq(g_bytes_get_data(bytes, NULL), request, sizeof(request));
	spool_remove(&spool, spool.requests.head);
	spool_close(&spool);
	ck_assert(!rmdir(path));
}

TEST(what_cannot_be_written_waits_in_bounded_memory)
{
	g_autofree char *path = g_dir_make_tmp(NULL, NULL);
	g_autoptr(GString) body = g_string_new(NULL);
	struct spool spool;

	g_string_printf(body, "%*s", (int)(MIB - sizeof("#protocol=pyroscope\nn")), "");
	signal(SIGXFSZ, SIG_IGN);
	ck_assert(
		!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ .rlim_cur = MIB / 2, .rlim_max = MIB }));
	ck_assert(spool_open(&spool, &pyroscope_protocol, path, GIB, NULL));
	for (uint64_t i = 0; i < MAX_SPOOL_MEMORY / MIB + 3; i++)
		require(!spool_add(&spool, i < 3 ? "o" : "n", body, NULL), "it was written");
	ck_assert_uint_eq(spool.dropped, 3);

	g_autoptr(GBytes) oldest = spool_read(&spool, spool.requests.head->data, NULL);

	ck_assert_str_eq(g_bytes_get_data(oldest, NULL), "n");
	spool_close(&spool);
	ck_assert(!rmdir(path));
}

TEST(a_request_waits_for_an_agent_of_its_own_protocol)
{
	static const struct push_protocol other = { .name = "other" };
	static const char unmarked[] = "name=app\0body";
	g_autofree char *path = g_dir_make_tmp(NULL, NULL);
	g_autoptr(GString) body = g_string_new("body");
	struct spool spool;

	put(path, "1.request", unmarked, sizeof(unmarked));
	ck_assert(spool_open(&spool, &other, path, MIB, NULL));
	ck_assert(spool_add(&spool, "mine", body, NULL));
	spool_close(&spool);
	for (int i = 0; i < 2; i++) {
		ck_assert(spool_open(&spool, i ? &other : &pyroscope_protocol, path, MIB, NULL));
		ck_assert_uint_eq(spool.requests.length, 1);

		g_autoptr(GBytes) bytes = spool_read(&spool, spool.requests.head->data, NULL);

		ck_assert_str_eq(g_bytes_get_data(bytes, NULL), i ? "mine" : "name=app");
		spool_remove(&spool, spool.requests.head);
		spool_close(&spool);
	}
	ck_assert(!rmdir(path));
}
