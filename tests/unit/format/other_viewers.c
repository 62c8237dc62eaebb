#include <json.h>

#include "tests/unit/profile/profiles.h"
#include "user/format/firefox/firefox.h"
#include "user/format/speedscope/speedscope.h"
#include "user/format/view_limits.h"
#include "user/profile/sample_times.h"

#define START (1900000000 * SECOND)

/* The part of the view's JSON that the pointer leads to, without spaces. */
static const char *part_of(render_function *view, const struct profile *profile,
			   const char *pointer)
{
	json_object *whole =
		json_tokener_parse(rendered(view, profile, (struct render_options){ 0 }));
	json_object *part = NULL;

	ck_assert(whole && !json_pointer_get(whole, pointer, &part));

	const char *text = kept(json_object_to_json_string_ext(
		part, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));

	json_object_put(whole);
	return text;
}

static void add_at(struct profile *profile, uint32_t stack, uint64_t milliseconds, uint64_t count)
{
	struct sample sample = { .stack = stack, .count = count, .value = count * MILLISECOND };

	profile_add_timed_sample(profile,
				 (struct timed_sample){ .time = START + milliseconds * MILLISECOND,
							.span = (count - 1) * MILLISECOND,
							.sample = sample });
}

/* A compiled function with another inlined into it, then a gap, and then a span of native code. */
static struct profile *small_profile(void)
{
	struct profile *profile = cpu_profile_new();
	struct function outer = { .name = "outer /a.js:5", .file = "/a.js", .start_line = 5 };
	struct function inner = { .name = "\"in\" /a.js:1", .file = "/a.js", .start_line = 1 };
	struct source_line lines[] = {
		{ .function = profile_add_function(profile, inner), .line = 2 },
		{ .function = profile_add_function(profile, outer), .line = 7 }
	};
	uint32_t compiled = profile_add_location(
		profile, profile_add_jit_module(profile, tier_find("v8", "turbofan")), 1);
	uint32_t native = profile_add_location(
		profile, profile_add_module(profile, (struct module){ .name = "/lib/c.so" }), 2);
	uint32_t stack = profile_add_call(profile, EMPTY_STACK, compiled);

	profile->period = MILLISECOND;
	profile->started_at = START;
	profile_set_lines(profile, compiled, lines, G_N_ELEMENTS(lines));
	profile_set_name(profile, native, "read");
	add_process(profile, 7, "app");
	add_at(profile, profile_add_call(profile, stack, native), 10, 3);
	add_at(profile, stack, 0, 1);
	return profile;
}

TEST(speedscope_gets_time_order_gaps_and_inlined_frames)
{
	g_autoptr(profile_t) profile = small_profile();

	ck_assert_str_eq(part_of(speedscope_write, profile, "/profiles/0/samples"),
			 "[[0,1],[],[0,1,2]]");
	ck_assert_str_eq(part_of(speedscope_write, profile, "/profiles/0/weights"),
			 "[1000000,9000000,3000000]");
	ck_assert_str_eq(part_of(speedscope_write, profile, "/shared/frames/1"),
			 "{\"name\":\"\\\"in\\\" /a.js:1\",\"file\":\"/a.js\",\"line\":1}");
}

TEST(firefox_gets_a_row_for_each_sample_of_a_span)
{
	g_autoptr(profile_t) profile = small_profile();

	ck_assert_str_eq(part_of(firefox_write, profile, "/threads/0/samples/data"),
			 "[[1,0.000,0,1000000],[2,10.000,0,1000000],[2,11.000,0,1000000],"
			 "[2,12.000,0,1000000]]");
	ck_assert_str_eq(part_of(firefox_write, profile, "/threads/0/stringTable"),
			 "[\"outer (/a.js:5)\",\"\\\"in\\\" (/a.js:1)\",\"read (in c.so)\"]");
	ck_assert_str_eq(part_of(firefox_write, profile, "/threads/0/frameTable/data/1"),
			 "[1,false,0,null,null,2,null,3,0]");
	ck_assert_str_eq(part_of(firefox_write, profile, "/meta/categories/3/name"),
			 "\"v8 turbofan\"");
}

TEST(firefox_gets_rows_by_weight)
{
	g_autoptr(profile_t) profile = profile_new(ALLOCATED_BYTES, "bytes");
	uint32_t thread = add_process(profile, 7, "app");

	for (uint32_t i = 0; i < 2; i++) {
		uint32_t stack = profile_add_call(
			profile, EMPTY_STACK, profile_add_marker(profile, i ? "small" : "large"));

		profile_add_sample(profile, (struct sample){ .stack = stack,
							     .thread = thread,
							     .count = i ? 3 : 1,
							     .value = i ? 100 : 300 });
	}
	ck_assert_str_eq(part_of(firefox_write, profile, "/threads/0/samples/data"),
			 "[[0,0.000,0,0],[0,0.000,0,0],[0,0.000,0,0],[1,1.000,0,0]]");
	assert_contains(part_of(firefox_write, profile, "/meta/product"), "for each 100 bytes");
	assert_contains(part_of(firefox_write, profile, "/threads/0/name"), "no times");
}

TEST(firefox_gets_a_bounded_number_of_rows)
{
	g_autoptr(profile_t) profile = small_profile();
	g_autoptr(GString) out = g_string_new(NULL);

	add_at(profile, EMPTY_STACK, 20, UINT64_C(100) * MAX_FIREFOX_SAMPLES - 4);
	firefox_write(profile, &(struct render_options){ 0 }, out);
	ck_assert_uint_lt(out->len, UINT64_C(40) * MAX_FIREFOX_SAMPLES);
	assert_contains(out->str, "for each 100000000 nanoseconds");
}

TEST_ROUNDS(too_many_listed_frames_are_refused, 2)
{
	g_autoptr(profile_t) profile = small_profile();
	uint32_t stack = EMPTY_STACK;

	/* The location has two frames, and the small profile has five. */
	for (int i = 0; i < 32000; i++)
		stack = profile_add_call(profile, stack, 0);
	for (int i = 0; i < 1999 + round; i++)
		add_at(profile, stack, 20, 1);
	ck_assert_int_eq(check_listed_frames(profile, 0, NULL), !round);
}
