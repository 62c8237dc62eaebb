#include "user/profile/sample_times.h"

#include "tests/unit/profile/profiles.h"
#include "user/format/folded/folded.h"
#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/profile/merge.h"
#include "user/profile/shrink.h"

#define START (1900000000 * SECOND)

static struct profile *timed_profile_new(void)
{
	struct profile *profile = cpu_profile_new();

	profile->period = MILLISECOND;
	profile->started_at = START;
	profile->duration = SECOND;
	add_process(profile, 1, "app");
	return profile;
}

static uint32_t stack_named(struct profile *profile, const char *name)
{
	return profile_add_call(profile, EMPTY_STACK, profile_add_marker(profile, name));
}

static struct timed_sample sample_at(uint32_t stack, uint64_t milliseconds)
{
	return (struct timed_sample){ .time = START + milliseconds * MILLISECOND,
				      .sample = {
					      .stack = stack, .count = 1, .value = MILLISECOND } };
}

static struct profile *reopened(const struct profile *profile)
{
	g_autoptr(GString) packed = g_string_new(NULL);
	struct profile *copy = NULL;
	int fd = text_file("");
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	pprof_write(profile, &(struct render_options){ 0 }, packed);
	append_bytes(fd, packed->str, packed->len);
	ck_assert(input_file_read(path, &copy, NULL));
	return copy;
}

static const char *folded_between(const struct profile *profile, uint64_t since, uint64_t until)
{
	g_autoptr(profile_t) copy = reopened(profile);

	ck_assert(profile_has_times(copy));
	profile_keep_span(copy, START + since * MILLISECOND, START + until * MILLISECOND);
	return rendered(folded_write, copy, (struct render_options){ 0 });
}

TEST(a_span_has_its_start_and_not_its_end)
{
	g_autoptr(profile_t) profile = timed_profile_new();
	uint32_t stacks[] = { stack_named(profile, "even"), stack_named(profile, "odd") };

	/* Samples that wait for their names are counted late. */
	for (uint64_t i = 0; i < 100; i++)
		profile_add_timed_sample(profile, sample_at(stacks[i % 2], i * 37 % 100));
	ck_assert_str_eq(folded_between(profile, 10, 15), "app;even 3\napp;odd 2\n");

	g_autoptr(GArray) times = sample_times_in_order(profile);

	for (guint i = 0; i < 100; i++)
		ck_assert_uint_eq(g_array_index(times, struct timed_sample, i).time,
				  START + i * MILLISECOND);
}

TEST(repeats_are_one_span_that_can_be_cut)
{
	g_autoptr(profile_t) profile = timed_profile_new();
	uint32_t stack = stack_named(profile, "sleep");

	for (uint64_t i = 0; i < 1000; i++) {
		if (i < 500 || i >= 600)
			profile_repeat_sample(profile, sample_at(stack, i));
	}
	ck_assert_uint_eq(sample_times_count(profile), 2);
	ck_assert_str_eq(folded_between(profile, 100, 250), "app;sleep 150\n");
	ck_assert_str_eq(folded_between(profile, 499, 601), "app;sleep 2\n");
	ck_assert_str_eq(folded_between(profile, 500, 600), "");
}

TEST(the_parts_of_a_span_add_up)
{
	struct timed_sample whole = { .time = START,
				      .span = 997 * MICROSECOND,
				      .sample = { .count = 7, .value = 1000, .objects = 10 } };

	for (uint64_t cut = START - MICROSECOND; cut < START + MILLISECOND; cut += MICROSECOND) {
		struct sample first = timed_sample_between(&whole, 0, cut).sample;
		struct sample rest = timed_sample_between(&whole, cut, UINT64_MAX).sample;

		require(first.count + rest.count == 7 && first.value + rest.value == 1000 &&
				first.objects + rest.objects == 10,
			"a cut changes the totals");
	}
}

TEST(each_time_keeps_its_own_weights)
{
	g_autoptr(profile_t) profile = profile_new(ALLOCATED_BYTES, "bytes");
	struct timed_sample timed = sample_at(stack_named(profile, "new"), 0);

	add_process(profile, 1, "app");
	for (uint64_t i = 1; i <= 3; i++) {
		timed.time = START + i * SECOND;
		timed.sample.value = 1000 * i;
		timed.sample.objects = i * i;
		profile_add_timed_sample(profile, timed);
	}

	g_autoptr(profile_t) copy = reopened(profile);

	profile_keep_span(copy, START + 2 * SECOND, UINT64_MAX);
	ck_assert_uint_eq(copy->sums.value, 5000);
	ck_assert_uint_eq(copy->sums.objects, 13);
}

TEST(times_outlast_a_merge_and_a_shrink)
{
	g_autoptr(profile_t) profile = timed_profile_new();
	g_autoptr(profile_t) other = timed_profile_new();
	g_autoptr(GPtrArray) pinned = g_ptr_array_new();
	uint32_t hot = stack_named(other, "hot");

	for (uint64_t i = 0; i < 1000; i++) {
		g_autofree char *name = g_strdup_printf("once%" G_GUINT64_FORMAT, i);

		profile_add_timed_sample(profile, sample_at(stack_named(profile, name), i / 2));
		if (i >= 900)
			profile_add_timed_sample(other, sample_at(hot, i));
	}
	ck_assert(profile_merge(profile, other, NULL));
	ck_assert_str_eq(folded_between(profile, 950, 960), "app;hot 10\n");
	g_free(profile_shrink(profile, pinned));
	ck_assert_str_eq(folded_between(profile, 0, 700), "app;[rare stacks] 1000\n");
	ck_assert_str_eq(folded_between(profile, 700, 2000), "app;hot 100\n");
}

static bool keep_one_as_the_first(struct profile *profile G_GNUC_UNUSED, struct sample *sample,
				  void *stacks)
{
	bool is_kept = sample->stack != ((const uint32_t *)stacks)[2];

	sample->stack = *(const uint32_t *)stacks;
	return is_kept;
}

TEST(times_follow_samples_that_are_edited)
{
	g_autoptr(profile_t) profile = timed_profile_new();
	uint32_t stacks[] = { stack_named(profile, "a"), stack_named(profile, "b"),
			      stack_named(profile, "c") };

	for (uint64_t i = 0; i < 30; i++)
		profile_add_timed_sample(profile, sample_at(stacks[i % 3], i));
	profile_edit_samples(profile, keep_one_as_the_first, stacks);
	ck_assert_str_eq(folded_between(profile, 3, 9), "app;a 4\n");
}

TEST(an_endless_recording_gets_coarser_times)
{
	g_autoptr(profile_t) profile = timed_profile_new();
	uint32_t stacks[] = { stack_named(profile, "first"), stack_named(profile, "second") };
	const uint64_t half = MAX_REPEATED_TIMES;

	for (uint64_t i = 0; i < 2 * half; i++) {
		profile_add_timed_sample(profile, sample_at(stacks[i / half], i));
		require(sample_times_count(profile) <= MAX_REPEATED_TIMES + 2, "too many times");
	}
	ck_assert(profile_has_times(profile));
	ck_assert_uint_gt(profile->time_step, 0);
	ck_assert_uint_lt(profile->time_step, 10 * MILLISECOND);
	profile_keep_span(profile, START + (half - 1000) * MILLISECOND,
			  START + (half + 500) * MILLISECOND);
	ck_assert_str_eq(rendered(folded_write, profile, (struct render_options){ 0 }),
			 "app;first 1000\napp;second 500\n");
}

TEST(a_timeline_of_only_some_samples_is_dropped)
{
	g_autoptr(profile_t) profile = timed_profile_new();

	profile_add_timed_sample(profile, sample_at(stack_named(profile, "timed"), 1));
	ck_assert(input_file_read("tests/saved/version-1.pb.gz", &profile, NULL));
	ck_assert_uint_eq(profile->sums.count, 175);
	ck_assert_uint_eq(profile->sums.timeline, 0);
}

TEST(a_sample_without_a_time_shows)
{
	g_autoptr(profile_t) profile = timed_profile_new();

	profile_add_timed_sample(profile, sample_at(stack_named(profile, "timed"), 1));
	add_stack(profile, 0, 1, FRAMES("untimed"));

	g_autoptr(profile_t) copy = reopened(profile);

	ck_assert_uint_eq(sample_times_count(copy), 1);
	ck_assert(!profile_has_times(copy));
}
