#include "user/profile/shrink.h"

#include "tests/unit/profile/profiles.h"
#include "user/format/folded/folded.h"
#include "user/format/top/recent.h"
#include "user/profile/code_versions.h"
#include "user/symbolize/pending_stacks.h"

#define SMALL_LIMIT MIB

struct recording {
	struct symbolizer *symbolizer;
	struct profile *profile;
	struct pending_stacks queue;
	GHashTable *chains; /* of the code that stays, by name */
	size_t largest;
};

static void start(struct recording *recording)
{
	*recording = (struct recording){ .profile = cpu_profile_new() };
	recording->symbolizer = symbolizer_new(recording->profile, (struct kernel_namer){ 0 },
					       debug_names_new(false, DWARF_OF_NONE));
	recording->chains = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	recording->symbolizer->max_size = SMALL_LIMIT;
	pending_stacks_init(&recording->queue, NULL);
}

static void finish(struct recording *recording)
{
	struct debug_names *debug_names = recording->symbolizer->debug_names;

	pending_stacks_clear(&recording->queue);
	profile_free(symbolizer_finish(recording->symbolizer, 0));
	debug_names_free(debug_names);
	g_hash_table_unref(recording->chains);
}

/* Every frame is in code that has just been compiled, but for those whose names start with '+'. */
static struct pending_sample prepare(struct recording *recording, uint32_t tid,
				     enum cause truncation, const char *const *names)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, TRUE, sizeof(struct frame));
	g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);
	struct thread thread = { .pid = 1, .tid = tid, .name = "worker", .process = "app" };

	for (; *names; names++) {
		struct inline_chain *site = g_hash_table_lookup(recording->chains, *names);

		if (!site) {
			site = inline_chain_new(tier_find("v8", "turbofan"), unique_id(), 1);
			site->code_start = site->address;
			site->code_size = 1;
			site->functions[0] = (struct source_function){ .name = *names };
			if (**names == '+')
				g_hash_table_insert(recording->chains, (char *)*names, site);
			else
				g_ptr_array_add(sites, site);
		}

		struct frame frame = { .source = FRAME_RUNTIME, .site = site };

		g_array_prepend_val(frames, frame);
	}

	struct unwound_sample unwound = {
		.frames = frames,
		.truncation = truncation,
		.thread = symbolizer_thread(recording->symbolizer, 1, &thread),
		.count = 1,
		.value = TEST_PERIOD,
	};

	return pending_stacks_prepare(&recording->queue, recording->symbolizer, &unwound);
}

static void add(struct recording *recording, struct pending_sample sample)
{
	g_autoptr(GPtrArray) queues = g_ptr_array_new();

	g_ptr_array_add(queues, &recording->queue);
	pending_stacks_add(&recording->queue, recording->symbolizer, &sample);
	if (symbolizer_is_full(recording->symbolizer))
		pending_stacks_shrink(queues, recording->symbolizer);
	recording->largest = MAX(recording->largest, profile_size(recording->profile));
}

/* Each round has a function and a thread of its own, and a tenth of a second. */
static void churn(struct recording *recording, uint32_t rounds)
{
	for (uint32_t i = 0; i < rounds; i++) {
		g_autofree char *name = g_strdup_printf("once%" G_GUINT64_FORMAT, unique_id());
		struct pending_sample sample =
			prepare(recording, 2 + i, CAUSE_NONE, FRAMES("+main", "+eval", name));

		sample.time = i * SECOND / 10;
		add(recording, sample);
		add(recording,
		    prepare(recording, 1, TRUNCATED_TOO_DEEP, FRAMES(name, "recompiled")));
		add(recording, prepare(recording, 1, CAUSE_NONE, FRAMES("+main", "+hot")));
	}
}

static void shrink_until_only_common_stacks_are_left(struct recording *recording)
{
	g_autoptr(GPtrArray) queues = g_ptr_array_new();

	g_ptr_array_add(queues, &recording->queue);
	while (strstr(rendered(folded_write, recording->profile, (struct render_options){ 0 }),
		      "once"))
		pending_stacks_shrink(queues, recording->symbolizer);
}

TEST(endless_churn_stays_bounded_and_keeps_the_totals)
{
	struct recording recording;

	start(&recording);
	churn(&recording, 30000);
	ck_assert_uint_gt(recording.profile->times_shrunk, 10);
	ck_assert_uint_le(recording.largest, SMALL_LIMIT);
	shrink_until_only_common_stacks_are_left(&recording);
	ck_assert_str_eq(rendered(folded_write, recording.profile, (struct render_options){ 0 }),
			 "app;+main;+eval;[rare stacks] 30000\n"
			 "app;+main;+hot 30000\n"
			 "app;[truncated];[rare stacks, truncated];recompiled 30000\n");
	ck_assert_uint_eq(recording.profile->sums.value, UINT64_C(90000) * TEST_PERIOD);
	ck_assert_uint_eq(recording.profile->sums.timed, 90000);
	ck_assert_uint_lt(intern_table_count(&recording.profile->functions), 10);
	ck_assert_uint_lt(recording.profile->strings.strings->len, 30);
	ck_assert_uint_lt(recording.profile->locations->len, 10);

	g_autofree char *quality = quality_line(recording.profile);

	ck_assert_str_eq(quality, "90000 samples, 66.6% whole, 100.0% named, 0 lost, 66.7% merged");
	finish(&recording);
}

TEST(a_sample_that_is_held_keeps_its_stack_and_thread)
{
	struct recording recording;

	start(&recording);
	churn(&recording, 100);

	struct pending_sample held = prepare(&recording, 77777, CAUSE_NONE, FRAMES("a", "sleep"));

	pending_stacks_hold(&recording.queue, 1, &held);
	churn(&recording, 5000);
	ck_assert_uint_gt(recording.profile->times_shrunk, 0);
	held = *pending_stacks_held(&recording.queue, 1);
	pending_stacks_add(&recording.queue, recording.symbolizer, &held);
	ck_assert_uint_eq(profile_thread(recording.profile, held.sample.thread)->tid, 77777);
	ck_assert(strstr(rendered(folded_write, recording.profile, (struct render_options){ 0 }),
			 "app;a;sleep 1\n"));
	finish(&recording);
}

TEST(merged_stacks_still_count_as_unnamed_and_inexact)
{
	g_autoptr(profile_t) profile = cpu_profile_new();
	g_autoptr(GPtrArray) pinned = g_ptr_array_new();

	for (uint32_t i = 0; i < 1000; i++) {
		add_stack(profile, add_process(profile, 1 + i, "short"), 1,
			  FRAMES("main", i % 4 ? "named" : UNNAMED_JIT_NAME,
				 i % 2 ? INLINED_NAME : "exact", "leaf"));
		/* Addresses keep the locations apart. */
		g_array_index(profile->locations, struct location, (size_t)4 * i).address = 1 + i;
	}
	g_free(profile_shrink(profile, pinned));
	ck_assert_str_eq(rendered(folded_write, profile, (struct render_options){ 0 }),
			 "[rare processes];[rare stacks, inexact];leaf 500\n"
			 "[rare processes];[rare stacks, unnamed];leaf 250\n"
			 "[rare processes];[rare stacks];leaf 250\n");

	g_autofree char *quality = quality_line(profile);

	ck_assert_str_eq(
		quality,
		"1000 samples, 100.0% whole, 75.0% named, 0 lost, 50.0% inexact, 100.0% merged");
}

TEST(hot_code_outlasts_a_shrink)
{
	struct recording recording;
	struct code_target target = { .address = 5 };

	start(&recording);

	uint32_t stack = prepare(&recording, 1, CAUSE_NONE, FRAMES("+hot")).sample.stack;
	uint32_t location = profile_stack(recording.profile, stack)->location;
	struct code_version *version = profile_version(
		recording.profile, profile_location(recording.profile, location)->version);

	target.location = profile_add_marker(recording.profile, "callee");
	version->bytes = g_bytes_new("\xc3", 1);
	version->targets = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(target)), target);
	churn(&recording, 5000);
	ck_assert_uint_eq(recording.symbolizer->kept_code_size, 1);
	stack = prepare(&recording, 1, CAUSE_NONE, FRAMES("+hot")).sample.stack;
	location = profile_stack(recording.profile, stack)->location;
	version = profile_version(recording.profile,
				  profile_location(recording.profile, location)->version);
	target = g_array_index(version->targets, struct code_target, 0);
	ck_assert_str_eq(profile_outer_function(recording.profile, target.location)->name,
			 "callee");
	finish(&recording);
}

static double self_share(GArray *taken, const char *function)
{
	g_autoptr(GArray) rows = taken;

	for (guint i = 0; i < rows->len; i++) {
		const struct recent_row *row = &g_array_index(rows, struct recent_row, i);

		if (!strcmp(row->function, function))
			return row->self;
	}
	return 0;
}

TEST(top_shows_what_is_recent_across_a_shrink)
{
	struct recent_shares *shares = recent_shares_new();
	struct recording recording;

	start(&recording);
	add(&recording, prepare(&recording, 1, CAUSE_NONE, FRAMES("early")));
	g_array_unref(recent_shares_update(shares, recording.profile));
	churn(&recording, 5000);
	ck_assert_double_eq_tol(
		self_share(recent_shares_update(shares, recording.profile), "early"), 100, 0.01);
	add(&recording, prepare(&recording, 1, CAUSE_NONE, FRAMES("late")));
	ck_assert_double_eq_tol(self_share(recent_shares_update(shares, recording.profile), "late"),
				100, 0.01);
	recent_shares_free(shares);
	finish(&recording);
}
