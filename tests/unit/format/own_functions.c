#include "tests/unit/profile/programs.h"
#include "user/format/text/diff.h"
#include "user/format/text/text.h"
#include "user/format/top/recent.h"
#include "user/profile/idle_threads.h"
#include "user/profile/sample_times.h"

#define PASSES 100

static const char *text(const struct profile *profile)
{
	return rendered(text_view, profile, (struct render_options){ 0 });
}

TEST(own_functions_lead_with_what_the_engine_did_for_them)
{
	g_autoptr(profile_t) profile = node_profile_new();

	assert_contains(text(profile),
			"Where it ran: 20.0% own code, 40.0% GC, 30.0% engine, 10.0% kernel\n"
			"\n"
			"Own functions; Self includes what the engine and kernel did for them\n"
			"   Self   Total  Function\n"
			"  35.0%   35.0%  parse\n"
			"  15.0%   15.0%  render\n"
			"  10.0%   10.0%  send\n"
			"   0.0%   60.0%  serve\n"
			"\n"
			"Functions of the engine and kernel; 40.0% of all is counted above too\n"
			"   Self   Total  Function\n"
			"  40.0%   40.0%  copy\n"
			"  30.0%   30.0%  JsonParse\n"
			"  10.0%   10.0%  tcp_sendmsg\n");
}

TEST(a_native_function_has_only_its_own_time)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t app = add_process(profile, 1, "app");

	add_frames(profile, app, 9, "save;libc:memcpy");
	add_frames(profile, app, 1, "save");
	assert_contains(text(profile), "Own functions\n"
				       "   Self   Total  Function\n"
				       "  10.0%  100.0%  save\n"
				       "\n"
				       "Functions of the runtime and kernel\n"
				       "   Self   Total  Function\n"
				       "  90.0%   90.0%  memcpy\n");
}

TEST(rows_that_round_to_nothing_are_only_counted)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t app = add_process(profile, 1, "app");

	add_frames(profile, app, 9990, "main;hot");
	add_frames(profile, app, 6, "main;cold");
	add_frames(profile, app, 4, "main;rare");
	assert_contains(text(profile), "   0.1%    0.1%  cold\n"
				       "   0.0%  100.0%  main\n"
				       "  and 1 more, each under 0.05%\n");
	assert_contains(rendered(diff_view, profile, (struct render_options){ .before = profile }),
			"\n  and 1 more, each under 0.05%\n");
}

/* The thread is in that wait at every pass, whether or not it runs between them. */
static void add_waiter(struct profile *profile, const char *name, bool runs, const char *frames)
{
	struct thread thread = { .pid = 1,
				 .tid = intern_table_count(&profile->threads) + 1,
				 .name = name,
				 .process = "java",
				 .state = "sleeping" };
	struct timed_sample timed = {
		.sample = sample_of_frames(profile, profile_add_thread(profile, thread), 1, frames),
	};

	for (int i = 0; i < PASSES; i++) {
		timed.time += TEST_PERIOD;
		(runs ? profile_add_timed_sample : profile_repeat_sample)(profile, timed);
	}
}

static struct profile *idle_pool_new(void)
{
	struct profile *profile = profile_new("wall", "nanoseconds");

	profile->period = TEST_PERIOD;
	profile->duration = (uint64_t)PASSES * TEST_PERIOD;
	for (int i = 0; i < 3; i++)
		add_waiter(profile, "pool", false, "java:Pool.take;park;kernel:__futex_wait");
	return profile;
}

TEST(a_contended_method_leads_and_threads_that_never_ran_are_set_apart)
{
	g_autoptr(profile_t) profile = idle_pool_new();

	add_waiter(
		profile, "teller", true,
		"java:Bank.transfer;java:java.util.concurrent.locks.ReentrantLock.lock;park;kernel:__futex_wait");
	assert_contains(
		text(profile),
		"The shares below leave out 3 threads that never ran, with 75.0% of that time.\n"
		"\n"
		"Own functions; Self includes their waits\n"
		"   Self   Total  Function\n"
		" 100.0%  100.0%  Bank.transfer\n"
		"   0.0%  100.0%  java.util.concurrent.locks.ReentrantLock.lock\n");
	assert_contains(text(profile), "Threads  Waiting in\n      3  Pool.take  (pool, ...)\n");
}

TEST(a_thread_that_waits_throughout_a_span_is_not_taken_for_one_that_never_ran)
{
	g_autoptr(profile_t) profile = idle_pool_new();
	uint32_t holder = intern_table_count(&profile->threads);

	add_waiter(profile, "holder", false, "java:Bank.fetch;kernel:__futex_wait");
	add_waiter(profile, "teller", true, "java:Bank.transfer;kernel:__futex_wait");
	profile_add_timed_sample(
		profile, (struct timed_sample){
				 .sample = sample_of_frames(profile, holder, 1, "java:Bank.store"),
				 .time = (uint64_t)PASSES * TEST_PERIOD });
	note_threads_that_ran(profile);
	profile_keep_span(profile, 0, (uint64_t)PASSES / 2 * TEST_PERIOD);
	assert_contains(text(profile), "leave out 3 threads that never ran");
	assert_contains(text(profile), "  50.0%   50.0%  Bank.fetch\n");
}

TEST(with_only_own_frames_a_diff_and_top_charge_a_wait_to_the_caller_of_the_lock)
{
	g_autoptr(profile_t) before = profile_new("wall", "nanoseconds");
	g_autoptr(profile_t) after = profile_new("wall", "nanoseconds");
	struct narrowing narrowing = { .is_own_only = true };
	struct recent_shares *shares = recent_shares_new();

	add_waiter(before, "teller", true, "java:Bank.audit;java:sun.misc.Unsafe.park");
	add_waiter(after, "teller", true, "java:Bank.transfer;java:sun.misc.Unsafe.park");

	const char *diff = rendered(
		diff_view, after, (struct render_options){ .before = before, .is_own_only = true });

	assert_contains(diff, "+100.0%    0.0%  100.0%   +100.0%    0.0%  100.0%  Bank.transfer\n");
	assert_contains(
		diff, "  +0.0%    0.0%    0.0%     +0.0%  100.0%  100.0%  sun.misc.Unsafe.park\n");
	recent_shares_narrow(shares, &narrowing, NULL);

	g_autoptr(GArray) rows = recent_shares_update(shares, after);

	ck_assert_uint_eq(rows->len, 2);
	for (guint i = 0; i < rows->len; i++) {
		const struct recent_row *row = &g_array_index(rows, struct recent_row, i);

		ck_assert_double_eq_tol(row->self, strcmp(row->function, "Bank.transfer") ? 0 : 100,
					0.01);
	}
	recent_shares_free(shares);
}

TEST(a_name_that_the_kernel_shares_with_a_library_is_marked)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t app = add_process(profile, 1, "app");

	add_frames(profile, app, 6, "save;libc:memcpy");
	add_frames(profile, app, 4, "save;kernel:vfs_write;kernel:memcpy");
	assert_contains(text(profile), "  60.0%   60.0%  memcpy\n"
				       "  40.0%   40.0%  memcpy [kernel]\n"
				       "   0.0%   40.0%  vfs_write\n");
}

TEST(nothing_is_set_apart_if_no_thread_ran)
{
	g_autoptr(profile_t) profile = idle_pool_new();

	assert_contains(text(profile), "Function\n 100.0%  100.0%  Pool.take\n");
}

TEST(callers_and_callees_count_once_in_a_recursion)
{
	g_autoptr(profile_t) before = cpu_profile_new();
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t app = add_process(profile, 1, "app");
	struct render_options options = { .before = before };

	add_frames(before, add_process(before, 1, "app"), 1, "main;walk");
	add_frames(profile, app, 5, "main;walk;each;walk;each;walk;walk;emit");
	add_frames(profile, app, 3, "main;walk");
	add_frames(profile, app, 2, "main;emit");
	ck_assert(pattern_add(&options.callers, "--callers", "^walk$", NULL));
	assert_contains(rendered(text_view, profile, options), "  Total  Function\n"
							       "  80.0%  walk\n"
							       "\n"
							       "  Total  Called by\n"
							       "  80.0%  main\n"
							       "  50.0%  each\n"
							       "\n"
							       "  Total  Calls\n"
							       "  50.0%  each\n"
							       "  50.0%  emit\n"
							       "  30.0%  [self]\n");
	assert_contains(rendered(diff_view, profile, options),
			" Change  Before   After  Called by\n"
			" +50.0%    0.0%   50.0%  each\n"
			" -20.0%  100.0%   80.0%  main\n");
	pattern_free(options.callers);
}
