#include "user/format/html/html.h"

#include <inttypes.h>

#include "resolve/base/embed.h"
#include "user/format/html/heap_tables.h"
#include "user/format/html/numbers.h"
#include "user/format/html/packing.h"
#include "user/format/html/tables.h"
#include "user/profile/comparison.h"
#include "user/profile/sample_times.h"
#include "user/profile/summary.h"
#include "user/profile/weights.h"

#define PAGE "user/format/html/page/"

EMBED(page_html, PAGE, "page.html");
EMBED(page_css, PAGE, "page.css");
EMBED(page_modules, PAGE,
      "model/unpack.mjs, model/profile.mjs, model/tree.mjs, model/threads.mjs, model/times.mjs, "
      "model/weights.mjs, model/functions.mjs, model/graph.mjs, model/tracks.mjs, model/bursts.mjs, "
      "model/words.mjs, model/colours.mjs, model/address.mjs, model/scene.mjs, model/heap.mjs, "
      "ui/dom.mjs, ui/search.mjs, ui/thread_picker.mjs, ui/range_bar.mjs, ui/live_plot.mjs, ui/timeline.mjs, "
      "ui/flame.mjs, ui/table.mjs, ui/details.mjs, ui/header.mjs, ui/heap_tables.mjs, ui/main.mjs");

/* A page cannot import from itself, so its modules become one. Each import is one line. */
static void write_script(GString *out)
{
	g_auto(GStrv) lines = g_strsplit(page_modules, "\n", -1);

	g_string_append(out, "<script type=\"module\">\n");
	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(*line, "import "))
			g_string_append_c(g_string_append(out, *line), '\n');
	}
	g_string_append(out, "</script>\n");
}

static void write_member(GString *out, const char *before, const char *text)
{
	g_string_append(out, before);
	append_json_string(out, text);
}

static void write_recording(const struct profile *profile, const char *note, GString *out)
{
	g_autofree char *quality = quality_line(profile);
	g_autofree char *unit = weight_unit(profile);
	g_autofree char *total = profile_weighs_samples(profile) ? NULL : total_weight(profile);

	write_member(out, "{\"quality\":", quality);
	write_member(out, ",\"type\":", profile->value_type);
	write_member(out, ",\"unit\":", unit);
	write_member(out, ",\"total\":", total ? total : "");
	write_member(out, ",\"note\":", note ? note : "");
	g_string_append_printf(out,
			       ",\"start\":%" PRIu64 ",\"duration\":%" PRIu64
			       ",\"timeStep\":%" PRIu64 ",\"period\":%" PRIu64 "}",
			       origin_of_times(profile) / MICROSECOND,
			       profile->duration / MICROSECOND, profile->time_step / MICROSECOND,
			       profile->is_thread_time ? profile->period / MICROSECOND : 0);
}

/* This part stays readable, so that the quality line can be found in the file. */
static void write_recordings(const struct profile *profile, const struct render_options *options,
			     GString *out)
{
	g_string_append(out, "<script type=\"application/json\" id=\"recordings\">[");
	write_recording(profile, options->narrowing_note, out);
	if (options->before) {
		g_string_append_c(out, ',');
		write_recording(options->before, NULL, out);
	}
	g_string_append(out, "]</script>\n");
}

static void write_samples(const struct profile *profile, const struct render_options *options,
			  GString *out)
{
	unsigned int split = options->split | SPLIT_DETAILS | SPLIT_INLINED;
	struct call_tree tree = options->before ? comparison_of(options->before, profile, split)
						: call_tree_of(profile, split);
	struct leaf_notes notes = leaf_notes_of(&tree, profile, options);
	bool has_times = !options->before && profile_has_times(profile);
	g_autoptr(GString) tables = g_string_new(NULL);
	g_autoptr(GString) numbers = g_string_new(NULL);

	write_tables(&tree, &notes, profile, tables);
	write_numbers(&tree, &notes, has_times ? profile : NULL, numbers);
	leaf_notes_clear(&notes);
	call_tree_clear(&tree);
	write_packed("tables", tables, out);
	write_packed("numbers", numbers, out);
}

static void write_heap(const struct profile *profile, const struct profile *heap, GString *out)
{
	g_autoptr(GString) tables = g_string_new(NULL);

	write_heap_tables(heap, origin_of_times(profile), tables);
	write_packed("heap", tables, out);
}

void html_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	g_string_append_printf(out, "%s<style>\n%s</style>\n", page_html, page_css);
	write_recordings(profile, options, out);
	write_samples(profile, options, out);
	if (options->heap && !options->before)
		write_heap(profile, options->heap, out);
	write_script(out);
}

const struct format html_format = {
	.name = "html",
	.extensions = { ".html" },
	.uses = FORMAT_USES_SPLIT | FORMAT_USES_OWNERS_IN_DIFF,
	.implied_split = SPLIT_DETAILS,
	.write = html_view,
	.write_diff = html_view,
};
