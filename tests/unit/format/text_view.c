#include "tests/unit/profile/profiles.h"
#include "user/format/text/text.h"
#include "user/profile/call_tree.h"

static const char *text(const struct profile *profile, size_t max_rows)
{
	return rendered(text_view, profile, (struct render_options){ .max_rows = max_rows });
}

TEST(an_empty_profile_says_so)
{
	g_autoptr(profile_t) profile = cpu_profile_new();

	ck_assert_str_eq(text(profile, 0), "No samples.\n");
}

TEST(the_heaviest_come_first_and_recursion_counts_once)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t idle = add_process(profile, 7, "idle");
	uint32_t busy = add_process(profile, 42, "busy");

	add_stack(profile, idle, 1, FRAMES(TRUNCATED_NAME, "walk"));
	add_stack(profile, busy, 6, FRAMES("main", "walk", "walk", "leaf"));
	add_stack(profile, busy, 3, FRAMES("main", "walk", "leaf", "walk"));
	ck_assert_str_eq(text(profile, 0),
			 "    CPU   Whole   Named      PID  Runtime      Process\n"
			 "  90.0%  100.0%  100.0%       42  -            busy\n"
			 "  10.0%    0.0%  100.0%        7  -            idle\n"
			 "\n"
			 "   Self   Total  Function\n"
			 "  60.0%   90.0%  leaf\n"
			 "  40.0%  100.0%  walk\n"
			 "   0.0%   90.0%  main\n"
			 "   0.0%   10.0%  [truncated]\n");
	assert_contains(text(profile, 3), "busy\n  and 1 more");
	assert_contains(text(profile, 3), "main\n  and 1 more");
}

TEST(no_name_can_drive_the_terminal)
{
	static const char hostile[] = "%n\033]0;t\a\r\n\302\233\377";
	g_autoptr(profile_t) profile = cpu_profile_new();
	struct thread thread = {
		.pid = 1, .process = hostile, .runtime = hostile, .container = hostile
	};

	add_stack(profile, profile_add_thread(profile, thread), 1, FRAMES(hostile));

	const char *out = text(profile, 0);
	g_auto(GStrv) lines = g_strsplit(out, "\n", -1);

	ck_assert(g_utf8_validate(out, -1, NULL));
	ck_assert_ptr_null(strpbrk(out, "\033\a\r\233"));
	ck_assert_uint_eq(g_strv_length(lines), 6);
	assert_contains(lines[4], "%n?]0;t?  ?");
}

TEST(a_split_by_thread_or_pid_keeps_their_functions_apart)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	struct thread worker = { .pid = 7, .tid = 8, .name = "worker", .process = "app" };

	add_stack(profile, add_process(profile, 7, "app"), 1, FRAMES("walk", "walk"));
	add_stack(profile, profile_add_thread(profile, worker), 6, FRAMES("walk"));
	add_stack(profile, add_process(profile, 9, "app"), 3, FRAMES("walk"));
	assert_contains(
		rendered(text_view, profile, (struct render_options){ .split = SPLIT_THREAD }),
		"  Share  Thread\n"
		"  60.0%  app/worker-8\n"
		"  30.0%  app/app-9\n"
		"  10.0%  app/app-7\n"
		"\n"
		"   Self   Total  Function\n"
		"  60.0%   60.0%  walk  in app/worker-8\n"
		"  30.0%   30.0%  walk  in app/app-9\n"
		"  10.0%   10.0%  walk  in app/app-7\n");
	assert_contains(rendered(text_view, profile, (struct render_options){ .split = SPLIT_PID }),
			"  70.0%   70.0%  walk  in app-7\n  30.0%   30.0%  walk  in app-9\n");
}
