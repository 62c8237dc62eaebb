/* Replays each fixture. With REPLAY_UPDATE set, the results become the expected files. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/replay/capture_stand_in.h"
#include "user/arch/arch.h"

/* Check has a macro with the name of a function in base.h, so it comes last. */
#include <check.h>

#define FIXTURES "tests/replay/fixtures/"
#define MEMORY "/proc/2/mem"
#define TIMEOUT_SECONDS 120
#define MAX_CHAINS 4

/*
 * A stack that has the frame `marker` must have all of `frames`, each calling the next, and there
 * must be such a stack. Each frame is a regular expression for a part of a name.
 */
struct chain {
	const char *marker;
	const char *frames;
};

struct replay_case {
	const char *name;
	struct chain chains[MAX_CHAINS];
};

#define NODE_CHAINS                                                                                \
	{                                                                                          \
		{ "wl_leaf", "wl_main;wl_outer;wl_middle;wl_leaf" },                               \
			{ "wl_sort", "varied.js;wl_main;wl_sort" },                                \
	}
#define NODE_AND_WASM_CHAINS                                                                       \
	{                                                                                          \
		{ "wl_leaf", "wl_main;wl_outer;wl_middle;wl_leaf" },                               \
			{ "wl_sort", "varied.js;wl_main;wl_sort" },                                \
			{ "wl_wasm_leaf", "wl_wasm_outer;wl_wasm_leaf" },                          \
	}
#define JAVA_CHAINS                                                                                \
	{                                                                                          \
		{ "wl_leaf", "Varied.main;applyAsInt;wl_outer;wl_middle;wl_leaf" },                \
			{ "Adler32.update", "wl_recurse;Checksum.update;Adler32.update" },         \
	}

#define PYTHON_CHAINS                                                                              \
	{                                                                                          \
		{ "wl_leaf", "<module>;.*wl_outer;.*wl_middle;.*wl_leaf" },                        \
			{ "wl_key", "wl_sort;.*sort.*;.*wl_key" },                                 \
		{                                                                                  \
			"wl_produce", "wl_consume;.*wl_produce"                                    \
		}                                                                                  \
	}

#define LUA_CHAINS                                                                                 \
	{                                                                                          \
		{ "wl_plain", "calls.lua:87;wl_round.*:75;Cart.total.*:24;wl_plain" },             \
			{ "wl_inner", "wl_round.*:77;wl_outer.*:48;coroutine.resume;wl_inner" },   \
	}

#define PHP_CHAINS                                                                                                         \
	{                                                                                                                  \
		{                                                                                                          \
			"Cart::price",                                                                                     \
			"calls.php:134;wl_round;Cart::total;array_map;.*zend_call_function;closure:.*:78.*:79;Cart::price" \
		},                                                                                                         \
			{ "wl_items",                                                                                      \
			  "zend_generator_resume;wl_aisles.*:98;wl_shelves.*:9[23];wl_items" },                            \
	}

#define RUBY_CHAINS                                                                                                   \
	{                                                                                                             \
		{                                                                                                     \
			"#price",                                                                                     \
			"<main>;Object#run;Shop.serve;Enumerable#each_slice;.*Range#each;.*block in Shop.serve"       \
		},                                                                                                    \
			{ "#price",                                                                                   \
			  "Shop::Cart.check_out;Shop::Cart#total;Enumerable#sum;.*Shop::Cart#each;Hash#each_value" }, \
			{ "#price",                                                                                   \
			  "block in Shop::Cart#total shop.rb:24 .shop.rb:25;Shop::Pricing#price shop.rb:6" },         \
			{ "String#index",                                                                             \
			  "Shop::Cart#search_with_a_name_that_is_too_long_to_embed;String#index" },                   \
	}

#define DOTNET_CHAINS                                                                                               \
	{                                                                                                           \
		{                                                                                                   \
			"wl_generic",                                                                               \
			"Shapes::Main.*:159;Box`1.Lid.*KeyValuePair`2.System.Int32,System.Int64..::wl_generic.*:20" \
		},                                                                                                  \
			{ "RemoveAll.*wl_match",                                                                    \
			  "wl_framework;List`1.System.__Canon.::RemoveAll;<wl_framework>b__|wl_match" },            \
			{ "wl_async[^;]*;[^;]*wl_spin",                                                             \
			  "ExecutionContextCallback|RunInternal;Shapes::wl_async.*:55;wl_spin" },                   \
			{ "wl_emitted", "Shapes::Main;dynamicClass::wl_emitted;wl_fromA" },                         \
	}

#define ERLANG_CHAINS                                                                              \
	{                                                                                          \
		{ "shop:price",                                                                    \
		  "shop:serve/1 .shop.erl:26;shop:total/1 .shop.erl:19;shop:price/2" },            \
		{                                                                                  \
			"adler32", "shop:serve/1;shop:total/1;shop:checksum/1"                     \
		}                                                                                  \
	}

#define NATIVE_CHAINS                                                                              \
	{                                                                                          \
		{ "wl_leaf", "main;wl_outer;wl_middle;wl_leaf" },                                  \
			{ "wl_compare", "main;wl_sort;qsort" },                                    \
			{ "wl_handler", "main;raise|gsignal" },                                    \
	}

#define PERF_MAP_CHAINS                                                                            \
	{                                                                                          \
		{ ";gen_0", "call_gen_0;gen_0" }, { ";gen_1", "call_gen_1;gen_1" },                \
			{ ";gen_2", "call_gen_2;gen_2" }, { ";gen_3", "call_gen_3;gen_3" },        \
	}

#define JITDUMP_CHAINS                                                                             \
	{                                                                                          \
		{ "run_loaded", "main;run_loaded" },                                               \
			{ "described", "main;run_loaded|run_moved;described" },                    \
			{ "run_moved[^;]*;described", "main;run_moved;described" },                \
	}

#define WALL_CHAINS                                                                                \
	{                                                                                          \
		{ "\\brest\\b", "cycle;rest" }, { "\\bwork\\b", "cycle;work" },                    \
			{ "slumber", "slumber;pause" },                                            \
	}

static const struct replay_case cases[] = {
	{ "node18", NODE_AND_WASM_CHAINS },
	{ "node20", NODE_AND_WASM_CHAINS },
	{ "node22", NODE_AND_WASM_CHAINS },
	{ "node24", NODE_AND_WASM_CHAINS },
	{ "node25", NODE_AND_WASM_CHAINS },
	{ "node26", NODE_AND_WASM_CHAINS },
	{ "node-start", NODE_CHAINS },
	{ "jdk8",
	  { { "wl_leaf", "Varied.main;applyAsInt;wl_outer;wl_middle;wl_leaf" },
	    { "Adler32.update", "wl_recurse;Adler32.update" } } },
	{ "jdk11", JAVA_CHAINS },
	{ "jdk17", JAVA_CHAINS },
	{ "jdk21", JAVA_CHAINS },
	{ "jdk25", JAVA_CHAINS },
	{ "jdk27", JAVA_CHAINS },
	{ "jdk25-frozen",
	  { { "wl_leaf", "Continuation.run;Continuation.enterSpecial;Continuation.enter ;enter0" },
	    { "wl_leaf", "wl_serve;:17;:17;:17;:17;:17;:17;:17;:17;:18;wl_yield;wl_leaf" } } },
	{ "python39", PYTHON_CHAINS },
	{ "python310", PYTHON_CHAINS },
	{ "python311", PYTHON_CHAINS },
	{ "python312", PYTHON_CHAINS },
	{ "python313", PYTHON_CHAINS },
	{ "python313t", PYTHON_CHAINS },
	{ "python314", PYTHON_CHAINS },
	{ "python314t", PYTHON_CHAINS },
	{ "python315", PYTHON_CHAINS },
	{ "dotnet8", DOTNET_CHAINS },
	{ "dotnet9", DOTNET_CHAINS },
	{ "dotnet10", DOTNET_CHAINS },
	{ "luajit2022", LUA_CHAINS },
	{ "luajit2023", LUA_CHAINS },
	{ "luajit2025", LUA_CHAINS },
	{ "luajit2026", LUA_CHAINS },
	{ "php80", PHP_CHAINS },
	{ "php81-function", PHP_CHAINS },
	{ "php82", PHP_CHAINS },
	{ "php82-wall", { { "nanosleep", "nap.php:14;Watchman::wl_nap.*:8;usleep" } } },
	{ "php84-tracing", PHP_CHAINS },
	{ "php85-tracing", PHP_CHAINS },
	{ "ruby31", RUBY_CHAINS },
	{ "ruby32", RUBY_CHAINS },
	{ "ruby33", RUBY_CHAINS },
	{ "ruby34-yjit", RUBY_CHAINS },
	{ "ruby40-zjit", RUBY_CHAINS },
	{ "erlang25", ERLANG_CHAINS },
	{ "erlang26", ERLANG_CHAINS },
	{ "erlang27", ERLANG_CHAINS },
	{ "erlang28", ERLANG_CHAINS },
	{ "erlang29", ERLANG_CHAINS },
	{ "arm64/python311",
	  { { "wl_leaf", "<module>;wl_outer;wl_middle;wl_leaf" },
	    { "wl_key", "wl_sort;.*PyObject_CallOneArg;_PyFunction_Vectorcall;wl_key" },
	    { "wl_produce", "wl_consume;.*wl_produce" } } },
	{ "arm64/ruby31", RUBY_CHAINS },
	{ "arm64/php82", PHP_CHAINS },
	{ "arm64/php82-tracing", PHP_CHAINS },
	{ "arm64/erlang25", ERLANG_CHAINS },
	{ "native", NATIVE_CHAINS },
	{ "perf-map", PERF_MAP_CHAINS },
	{ "jitdump", JITDUMP_CHAINS },
	{ "wall", WALL_CHAINS },
	{ "arm64/native", NATIVE_CHAINS },
	{ "arm64/jitdump", JITDUMP_CHAINS },
	{ "arm64/node18", NODE_AND_WASM_CHAINS },
	{ "arm64/jdk17",
	  { { "Calls.tiny2", "Calls.main;Calls.round;Calls.tiny;Calls.tiny1;Calls.tiny2" },
	    { "vtable chunks", "Calls.round;Calls.shapes;vtable chunks" },
	    { "__ieee754_pow", "Calls.main;Calls.round;Calls.math" } } },
	{ "alloc-node", { { ";Point", "wl_main;wl_allocate" } } },
	{ "alloc-jdk", { { "wl_allocate", "Varied.main;wl_allocate;Point" } } },
};

static struct fixture *load(const char *name)
{
	g_autofree char *path = g_strconcat(FIXTURES, name, ".xz", NULL);
	GError *error = NULL;
	struct fixture *fixture = fixture_load(path, &error);

	ck_assert_msg(fixture, "%s; run the tests from the top of the checkout",
		      error ? error->message : "");
	return fixture;
}

static void expect_chain(const char *folded, const struct chain *chain)
{
	g_auto(GStrv) frames = g_strsplit(chain->frames, ";", -1);
	g_autofree char *joined = g_strjoinv(")[^;]*;[^;]*(", frames);
	g_autofree char *pattern = g_strconcat("(", joined, ")", NULL);
	g_auto(GStrv) stacks = g_strsplit(folded, "\n", -1);
	size_t found = 0;

	for (char **stack = stacks; *stack; stack++) {
		if (!g_regex_match_simple(chain->marker, *stack, G_REGEX_RAW, 0))
			continue;
		ck_assert_msg(g_regex_match_simple(pattern, *stack, G_REGEX_RAW, 0),
			      "%s is not in %.3000s", chain->frames, *stack);
		found++;
	}
	ck_assert_msg(found, "no stack has %s", chain->marker);
}

static bool is_in_file(const char *stem, const char *suffix, const GString *text)
{
	g_autofree char *path = g_strconcat(stem, suffix, NULL);
	g_autofree char *expected = NULL;

	return g_file_get_contents(path, &expected, NULL, NULL) && !strcmp(expected, text->str);
}

START_TEST(gives_the_expected_stacks_and_counters)
{
	const struct replay_case *replay = &cases[_i];
	g_autofree char *stem = g_strconcat(FIXTURES, replay->name, NULL);
	struct fixture *fixture = load(replay->name);
	struct result result = run_replay(fixture, NULL);

	printf("%s: %" PRIu64 " reads of memory and %" PRIu64 " of files were not in the fixture\n",
	       replay->name, result.misses.memory, result.misses.files);
	fflush(stdout);
	if (g_getenv("REPLAY_UPDATE"))
		ck_assert(result_save(&result, stem, NULL));
	ck_assert_msg(
		is_in_file(stem, ".folded", result.folded) &&
			is_in_file(stem, ".json", result.counters),
		"the result is not that in %s.folded and .json; REPLAY_UPDATE=1 writes it there",
		stem);
	for (size_t i = 0; i < MAX_CHAINS && replay->chains[i].marker; i++)
		expect_chain(result.folded->str, &replay->chains[i]);
	result_clear(&result);
	fixture_free(fixture);
}
END_TEST

static void expect_neutral(const struct item *item)
{
	static const char *const traces[] = { "/var/cache/", "/var/tmp/", "/root/",
					      "SUDO_USER=",  "LOGNAME=",  "HOSTNAME=",
					      "SSH_CLIENT=" };
	/* All but the end of PATH comes from Erlang's launcher. */
	static const char variables[] =
		"^(PATH=((/usr|/mnt/runtime)/lib/erlang/[^:]*:)*/mnt/runtime/bin:/usr/bin|PWD=/mnt/app|"
		"(BINDIR|ROOTDIR|ERL_ROOTDIR)=(/usr|/mnt/runtime)/lib/erlang.*|EMU=beam|PROGNAME=erl)$";
	const char *path = item->key.path;

	if (*path == '/' && !g_regex_match_simple("^/($|(proc|tmp|usr|lib|mnt)(/|$))", path, 0, 0))
		ck_abort_msg("it has the file %s", path);
	for (size_t i = 0; i < G_N_ELEMENTS(traces); i++) {
		if (memmem(item->bytes, item->size, traces[i], strlen(traces[i])))
			ck_abort_msg("%s at 0x%" PRIx64 " has %s", path, item->key.offset,
				     traces[i]);
	}
	if (item->key.kind != ITEM_CONTENTS || !g_str_has_suffix(path, "/environ"))
		return;
	for (size_t at = 0; at < item->size; at += strlen((const char *)item->bytes + at) + 1) {
		if (!g_regex_match_simple(variables, (const char *)item->bytes + at, 0, 0))
			ck_abort_msg("it has the variable %s", item->bytes + at);
	}
}

START_TEST(holds_no_path_or_variable_of_the_machine_that_made_it)
{
	struct fixture *fixture = load(cases[_i].name);

	for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
		g_autoptr(GPtrArray) items = fixture_list(fixture, kind);

		for (guint i = 0; i < items->len; i++)
			expect_neutral(items->pdata[i]);
	}
	fixture_free(fixture);
}
END_TEST

static void put_page(struct fixture *fixture, uint64_t address, uint32_t batch, char filling)
{
	struct item_key key = {
		.kind = ITEM_PAGE, .path = MEMORY, .offset = address, .batch = batch
	};
	char page[FIXTURE_PAGE_SIZE];

	fixture_put(fixture, key, memset(page, filling, sizeof(page)), sizeof(page));
}

START_TEST(memory_is_that_of_the_batch_and_faults_where_nothing_was_saved)
{
	struct fixture *fixture = fixture_new();
	struct statx status = { 0 };
	char bytes[3] = "";

	fixture_put(fixture, (struct item_key){ .kind = ITEM_STATUS, .path = MEMORY }, &status,
		    sizeof(status));
	put_page(fixture, 0x1000, 0, 'a');
	put_page(fixture, 0x1000, 1, 'b');
	put_page(fixture, 0x2000, 2, 'c');
	host_start(fixture, NULL);

	int fd = host_open(MEMORY, O_RDONLY);

	ck_assert_int_eq(host_read_at(fd, bytes, 2, 0x1fff), 2);
	ck_assert_str_eq(bytes, "ac");
	host_next_batch();
	ck_assert_int_eq(host_read_at(fd, bytes, 2, 0x1fff), 2);
	ck_assert_str_eq(bytes, "bc");
	ck_assert_int_eq(host_read_at(fd, bytes, 2, 0x2fff), 1);
	ck_assert_int_eq(host_read_at(fd, bytes, 2, 0x3000), -1);
	ck_assert_uint_eq(host_stop().memory, 2);
	close_fd(&fd);
	fixture_free(fixture);
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("replay");
	TCase *host = tcase_create("host");

	tcase_add_test(host, memory_is_that_of_the_batch_and_faults_where_nothing_was_saved);
	suite_add_tcase(suite, host);
	for (int i = 0; i < (int)G_N_ELEMENTS(cases); i++) {
		if (g_str_has_prefix(cases[i].name, "arm64/") !=
		    (ARCH_PROCESSOR == PROCESSOR_AARCH64))
			continue;

		TCase *tests = tcase_create(cases[i].name);

		tcase_set_timeout(tests, TIMEOUT_SECONDS);
		tcase_add_loop_test(tests, gives_the_expected_stacks_and_counters, i, i + 1);
		tcase_add_loop_test(tests, holds_no_path_or_variable_of_the_machine_that_made_it, i,
				    i + 1);
		suite_add_tcase(suite, tests);
	}

	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_ENV);

	bool has_passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);

	srunner_free(runner);
	return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
