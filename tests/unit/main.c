/* CK_RUN_SUITE=code_index runs one file's tests; CK_FORK=no keeps them in a debugger's sight. */
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/unit/unit.h"

/* Only there to end a hang, on however slow a machine. */
#define TIMEOUT_SECONDS 120
#define MAX_CPU_SECONDS 20
#define MAX_MEMORY GIB

static SRunner *runner;

/* Runs in each test's own process. ASan reserves terabytes, and is several times slower. */
static void cap_resources(void)
{
#ifndef __SANITIZE_ADDRESS__
	require(!setrlimit(RLIMIT_AS, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY }) &&
			!setrlimit(RLIMIT_CPU,
				   &(struct rlimit){ MAX_CPU_SECONDS, MAX_CPU_SECONDS }),
		"cannot set the caps");
#endif
}

static TCase *add_suite(const char *file)
{
	g_autofree char *name = g_path_get_basename(file);

	name[strcspn(name, ".")] = '\0';

	Suite *suite = suite_create(kept(name));
	TCase *tests = tcase_create("test");

	tcase_set_timeout(tests, TIMEOUT_SECONDS);
	tcase_add_checked_fixture(tests, cap_resources, NULL);
	suite_add_tcase(suite, tests);
	if (!runner)
		runner = srunner_create(NULL);
	srunner_add_suite(runner, suite);
	return tests;
}

/* One file's constructors run one after another. */
void unit_register(const TTest *test, int rounds)
{
	static const char *file;
	static TCase *tests;

	if (g_strcmp0(file, test->file))
		tests = add_suite(test->file);
	file = test->file;
	tcase_add_loop_test(tests, test, 0, rounds);
}

int main(void)
{
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	srunner_run_all(runner, CK_ENV);

	bool passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);

	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
