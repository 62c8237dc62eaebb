#include "user/profile/narrowing.h"
#include "tests/unit/profile/programs.h"
#include "user/format/folded/folded.h"
#include "user/format/input_file.h"
#include "user/format/top/recent.h"
#include "user/profile/sample_times.h"

static struct pattern *pattern_of(const char *text)
{
	struct pattern *pattern = NULL;

	ck_assert(pattern_add(&pattern, "--focus", text, NULL));
	return pattern;
}

/* Frees the patterns. */
static const char *folded(const struct profile *profile, struct narrowing narrowing)
{
	g_autoptr(profile_t) narrowed = profile_narrowed(profile, &narrowing, NULL);

	narrowing_clear(&narrowing);
	ck_assert_ptr_nonnull(narrowed);
	return rendered(folded_write, narrowed, (struct render_options){ 0 });
}

static const char *own_part(const struct profile *profile)
{
	return folded(profile, (struct narrowing){ .is_own_only = true });
}

TEST(own_charges_the_nearest_function_and_keeps_every_sample)
{
	g_autoptr(profile_t) profile = node_profile_new();

	ck_assert_str_eq(own_part(profile), "node;[GC] 40\n"
					    "node;serve;parse 35\n"
					    "node;serve;render 15\n"
					    "node;serve;send 10\n");
}

TEST(own_charges_no_caller_for_a_function_that_is_not_known)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t node = add_process(profile, 1, "node");

	add_frames(profile, node, 1, "start;js:Builtin:InterpreterEntryTrampoline;libc:memcpy");
	add_frames(profile, node, 2, "js:b;[missing frames];libc:memcpy");
	add_frames(profile, node, 3, "[truncated];js:c;js:BytecodeHandler:Add");
	add_frames(profile, node, 4, "start;uv_run");
	ck_assert_str_eq(own_part(profile), "node;[engine] 4\n"
					    "node;[interpreted] 1\n"
					    "node;[truncated];c 3\n"
					    "node;b;[missing frames] 2\n");
}

TEST(a_native_program_owns_all_but_the_c_library_and_the_runtime_of_go)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t app = add_process(profile, 1, "app");

	add_frames(profile, app, 1, "libc:start;main;save;libc:write;kernel:vfs_write");
	add_frames(profile, app, 2, "runtime.main;main.build;runtime.mallocgc");
	add_frames(profile, app, 3, "kernel:kthread");
	ck_assert_str_eq(own_part(profile), "app;[kernel] 3\napp;main.build 2\napp;main;save 1\n");
}

TEST(an_inlined_function_in_a_folded_file_is_of_the_kind_of_its_caller)
{
	static const uint8_t native[] = "app;main;add_[i];work 1\n";
	static const uint8_t java[] = "java;start;run_[0];get_[i];memcpy 1\n";
	g_autoptr(profile_t) first = NULL;
	g_autoptr(profile_t) second = NULL;

	ck_assert(input_parse(native, sizeof(native) - 1, &first, NULL));
	ck_assert(input_parse(java, sizeof(java) - 1, &second, NULL));
	ck_assert_str_eq(own_part(first), (const char *)native);
	ck_assert_str_eq(own_part(second), "java;run_[0];get_[i] 1\n");
}

TEST(focus_and_ignore_see_the_frames_that_own_drops)
{
	g_autoptr(profile_t) profile = node_profile_new();
	struct pattern *two = pattern_of("^Json");

	ck_assert_str_eq(folded(profile, (struct narrowing){ .focus = pattern_of("libc"),
							     .is_own_only = true }),
			 "node;serve;send 10\n");
	ck_assert(pattern_add(&two, "--ignore", "kernel|render|turbofan|bin", NULL));
	ck_assert_str_eq(
		folded(profile, (struct narrowing){ .focus = pattern_of("serve"), .ignore = two }),
		"node;start;serve;parse 5\n");
}

TEST(a_thread_goes_by_its_name_its_id_or_its_label)
{
	static const char *const names[] = { "Work", "2", "V8Worker-2", "node/V8Worker-2" };
	g_autoptr(profile_t) profile = node_profile_new();

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		ck_assert_str_eq(folded(profile, (struct narrowing){ .thread = pattern_of(names[i]),
								     .is_own_only = true }),
				 "node;[GC] 40\n");
}

TEST(several_threads_can_be_chosen_by_their_ids)
{
	g_autoptr(profile_t) profile = node_profile_new();
	struct pattern *ids = pattern_of("2");

	ck_assert(pattern_add(&ids, "--thread", "7", NULL));
	ck_assert_str_eq(folded(profile, (struct narrowing){ .thread = ids, .is_own_only = true }),
			 "node;[GC] 40\n");
}

TEST(a_pasted_name_matches_itself)
{
	struct pattern *pattern = pattern_of("Map$Node.get(int)");

	ck_assert(pattern_matches(pattern, "java.util.Map$Node.get(int)"));
	ck_assert(!pattern_matches(pattern, "java.util.Map.get(int)"));
	pattern_free(pattern);
}

TEST(a_name_in_brackets_is_no_class_of_letters)
{
	g_autoptr(profile_t) profile = node_profile_new();

	ck_assert_str_eq(folded(profile, (struct narrowing){ .focus = pattern_of("[truncated]") }),
			 "");
	ck_assert_str_eq(folded(profile, (struct narrowing){ .focus = pattern_of("[GC]"),
							     .is_own_only = true }),
			 "node;[GC] 40\n");
}

TEST(the_samples_that_are_kept_keep_their_times)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	uint32_t node = add_process(profile, 1, "node");
	struct narrowing narrowing = { .ignore = pattern_of("b"), .is_own_only = true };
	const char *const stacks[] = { "js:a;x", "js:b", "js:a;y" };

	for (uint32_t i = 0; i < G_N_ELEMENTS(stacks); i++)
		profile_add_timed_sample(
			profile, (struct timed_sample){
					 .time = (i + 1) * SECOND,
					 .sample = sample_of_frames(profile, node, 1, stacks[i]) });

	g_autoptr(profile_t) narrowed = profile_narrowed(profile, &narrowing, NULL);

	ck_assert(profile_has_times(narrowed));
	ck_assert_uint_eq(sample_times_count(narrowed), 2);
	ck_assert_uint_eq(sample_times_at(narrowed, 0).time, SECOND);
	ck_assert_uint_eq(sample_times_at(narrowed, 1).time, 3 * SECOND);
	narrowing_clear(&narrowing);
}

TEST(a_bad_pattern_is_refused_and_a_slow_one_gives_up)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	struct narrowing narrowing = { 0 };
	g_autoptr(GError) bad = NULL;
	g_autoptr(GError) slow = NULL;

	ck_assert(!pattern_add(&narrowing.focus, "--focus", "a(b", &bad));
	assert_contains(bad->message, "--focus 'a(b' is not a regular expression: ");
	narrowing.focus = pattern_of("(\\w+\\.?)+Attr");
	add_frames(profile, add_process(profile, 1, "java"), 1,
		   "java:com.sun.tools.javac.parser.JavaTokenizer.readToken$Attr");
	ck_assert_ptr_null(profile_narrowed(profile, &narrowing, &slow));
	assert_contains(slow->message, "takes too long to match");
	narrowing_clear(&narrowing);
}

TEST(top_shows_the_callers_in_what_was_kept)
{
	g_autoptr(profile_t) profile = node_profile_new();
	g_autoptr(GString) table = g_string_new(NULL);
	struct narrowing narrowing = { .focus = pattern_of("parse|render"), .is_own_only = true };
	struct pattern *callers = pattern_of("render");
	struct recent_shares *shares = recent_shares_new();

	recent_shares_narrow(shares, &narrowing, callers);

	g_autoptr(GArray) rows = recent_shares_update(shares, profile);

	for (guint i = 0; i < rows->len; i++) {
		const struct recent_row *row = &g_array_index(rows, struct recent_row, i);

		g_string_append_printf(table, "%.0f %.0f %s\n", row->self, row->total,
				       row->function);
	}
	ck_assert_str_eq(table->str, "30 30 render\n0 30 called by serve\n");
	recent_shares_free(shares);
	pattern_free(callers);
	narrowing_clear(&narrowing);
}
