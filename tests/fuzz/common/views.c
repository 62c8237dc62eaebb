#include "tests/fuzz/common/views.h"

#include "user/format/asm/listing.h"
#include "user/format/firefox/firefox.h"
#include "user/format/folded/folded.h"
#include "user/format/heap/lifetimes.h"
#include "user/format/heap/retainers.h"
#include "user/format/html/html.h"
#include "user/format/input_file.h"
#include "user/format/pprof/pprof.h"
#include "user/format/speedscope/speedscope.h"
#include "user/format/stats/stats.h"
#include "user/format/text/diff.h"
#include "user/format/text/text.h"
#include "user/format/tiers/tiers.h"
#include "user/format/view_limits.h"
#include "user/profile/call_tree.h"
#include "user/profile/heap_values.h"
#include "user/profile/narrowing.h"
#include "user/profile/sample_times.h"
#include "user/profile/summary.h"

/* A row for each of millions of samples would take seconds. */
#define MAX_FUZZED_ROWS 10000

static void render_text(render_function *render, const struct profile *profile,
			const struct render_options *options)
{
	g_autoptr(GString) out = g_string_new(NULL);

	render(profile, options, out);
	require(g_utf8_validate_len(out->str, out->len, NULL) && !strchr(out->str, '\033'));
}

static void render_diffs(const struct profile *profile, const struct profile *before,
			 struct render_options options)
{
	options.before = before;
	render_text(diff_view, profile, &options);
	render_text(folded_write_diff, profile, &options);
}

static void render_narrowed(const struct profile *profile, size_t variant,
			    struct render_options options)
{
	struct narrowing narrowing = { .is_own_only = variant % 2 };

	require(pattern_add(variant % 3 ? &narrowing.ignore : &narrowing.focus, "", "ai", NULL));
	options.callers = variant % 5 ? NULL : narrowing.ignore;

	g_autoptr(profile_t) narrowed = profile_narrowed(profile, &narrowing, NULL);

	require(narrowed && narrowed->sums.count <= profile->sums.count);
	render_text(text_view, narrowed, &options);
	narrowing_clear(&narrowing);
}

/* The variant chooses the options. */
static void render_all(const struct profile *profile, size_t variant)
{
	static const uint8_t stacks[] = "node;main;hot 3\nnode;main 1\n";
	static render_function *const views[] = { text_view, folded_write, tiers_view, asm_view,
						  stats_write };
	struct render_options options = { .split = variant % SPLIT_DETAILS,
					  .max_rows = variant % 3,
					  .depth = 1 + variant % 7 };
	g_autoptr(profile_t) other = NULL;
	g_autoptr(GString) out = g_string_new(NULL);

	if (!check_tree_size(profile, SPLIT_DETAILS, NULL) ||
	    !check_folded_size(profile, options.split, NULL))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
		render_text(views[i], profile, &options);
	render_text(speedscope_write, profile, &options);
	if (profile->sums.count <= MAX_FUZZED_ROWS)
		render_text(firefox_write, profile, &options);
	render_narrowed(profile, variant, options);
	g_free(quality_line(profile));
	pprof_write(profile, &options, out);
	require(input_parse(stacks, sizeof(stacks) - 1, &other, NULL));
	render_diffs(profile, other, options);
	render_diffs(other, profile, options);
	options.before = variant % 5 ? NULL : other;
	render_text(html_view, profile, &options);
}

static void render_heap(struct profile *profile, size_t variant)
{
	static const char *const types[] = { LIVE_BYTES, LIVE_OBJECTS, ALLOCATED_BYTES,
					     ALLOCATED_OBJECTS };
	struct render_options options = { .max_rows = variant % 3, .heap = profile };

	if (variant % 5 == 0)
		heap_keep_births(profile, variant % 30 * MICROSECOND, UINT64_MAX);

	g_autoptr(profile_t) values = heap_values(profile, types[variant % G_N_ELEMENTS(types)]);

	render_text(lifetimes_view, profile, &options);
	render_text(retainers_view, profile, &options);
	if (check_tree_size(values, SPLIT_DETAILS, NULL))
		render_text(html_view, values, &options);
	render_all(values, variant);
}

static GString *saved(const struct profile *profile)
{
	GString *out = g_string_new(NULL);

	if (profile)
		pprof_write(profile, &(struct render_options){ 0 }, out);
	return out;
}

/* A file that is refused must say why, and leave no trace. */
static void merge_file(const uint8_t *bytes, size_t size, struct profile **profile)
{
	g_autoptr(GString) before = saved(*profile);
	g_autoptr(GError) error = NULL;

	if (input_parse(bytes, size, profile, &error))
		return;

	g_autoptr(GString) after = saved(*profile);

	require(error && g_string_equal(before, after));
}

void fuzz_files(const uint8_t *bytes, size_t size)
{
	g_autoptr(profile_t) profile = NULL;

	merge_file(bytes, size, &profile);
	if (size % 3 == 0) {
		merge_file(bytes, size - size / 8, &profile);
		merge_file(bytes, size, &profile);
	}
	if (profile && profile_has_times(profile) && size % 2)
		profile_keep_span(profile, size, profile_end(profile));
	if (profile && profile->heap)
		render_heap(profile, size);
	if (profile)
		render_all(profile, size);
}
