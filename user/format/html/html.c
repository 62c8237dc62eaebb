#include "user/format/html/html.h"

#include <inttypes.h>

#include "user/format/asm/listing.h"
#include "user/format/decimal.h"
#include "user/profile/comparison.h"
#include "user/profile/summary.h"
#include "user/profile/tier_buckets.h"
#include "user/profile/weights.h"

#define MAX_TIMELINE_COLUMNS 240
#define MAX_NODE_TEXT (4 * MAX_DECIMAL_SIZE)

#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"user/format/html/page/" file "\"\n"    \
		".byte 0\n.popsection");                                                           \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_html, "page.html");
EMBED(page_css, "page.css");
EMBED(model_js, "model.js");
EMBED(flame_js, "flame.js");
EMBED(panels_js, "panels.js");
EMBED(main_js, "main.js");

/* The names of the colours in page.css. */
static const char *colour_of(enum module_kind kind, const struct tier *tier)
{
	static const char *const levels[] = { "jit",	  "stub",   "regexp",	"interpreter",
					      "baseline", "middle", "optimized" };

	if (tier)
		return levels[tier->level];
	return kind == MODULE_KERNEL ? "kernel" : kind == MODULE_MARKER ? "marker" : "native";
}

static void write_member(GString *out, const char *before, const char *text)
{
	g_string_append(out, before);
	append_json_string(out, text);
}

/* A frame is [name, colour, tier, is inlined]; a thread is [process, "", pid, tid, thread]. */
static void write_labels(const struct call_tree *tree, GString *out)
{
	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++) {
		const struct call_label *label = call_tree_label(tree, i);
		const char *colour = colour_of(label->kind, label->tier);

		write_member(out, i ? ",\n[" : "\"labels\":[[", label->text);
		if (label->is_process) {
			g_string_append_printf(out, ",\"\",%u,%u", label->pid, label->tid);
			write_member(out, ",", label->thread ? label->thread : "");
			g_string_append_c(out, ']');
		} else {
			g_string_append_printf(out, ",\"%s\",\"%s\",%d]", colour,
					       label->tier ? label->tier->name : colour,
					       label->is_inlined);
		}
	}
	g_string_append(out, "],\n");
}

/* Each node is how far back its caller is, its label, its own weight, and in a diff that before. */
static void write_nodes(const struct call_tree *tree, GString *out)
{
	uint32_t count = intern_table_count(&tree->nodes);
	char chunk[16 * KIB];

	g_string_append(out, "\"nodes\":[");
	for (uint32_t i = 0; i < count;) {
		char *next = chunk;

		for (; i < count && next + MAX_NODE_TEXT <= chunk + sizeof(chunk); i++) {
			const struct call_node *node = call_tree_node(tree, i);

			next = put_decimal(next, i ? i - node->caller : 0, ',');
			next = put_decimal(next, node->label, ',');
			next = put_decimal(next, tree->weights.self[i], ',');
			if (tree->before.self)
				next = put_decimal(next, tree->before.self[i], ',');
		}
		g_string_append_len(out, chunk, next - chunk);
	}
	out->str[out->len - 1] = ']';
}

/* Rows of [column, tier, colour, weight]. */
static void write_timeline(const struct profile *profile, GString *out)
{
	uint32_t count = intern_table_count(&profile->timeline);
	struct profile *merged = profile_new("", "");
	uint64_t first = UINT64_MAX;
	uint64_t last = 0;

	for (uint32_t i = 0; i < count; i++) {
		const struct timeline_entry *entry = intern_table_at(&profile->timeline, i);

		first = MIN(first, entry->step);
		last = MAX(last, entry->step);
	}

	uint64_t steps_per_column = count ? (last - first) / MAX_TIMELINE_COLUMNS + 1 : 1;

	for (uint32_t i = 0; i < count; i++) {
		struct timeline_entry entry =
			*(const struct timeline_entry *)intern_table_at(&profile->timeline, i);

		entry.step = (entry.step - first) / steps_per_column;
		profile_add_to_timeline(merged, entry);
	}
	g_string_append_printf(out, ",\n\"columnMs\":%" PRIu64 ",\"timeline\":[",
			       steps_per_column * (TIMELINE_STEP / MILLISECOND));
	for (uint32_t i = 0; i < intern_table_count(&merged->timeline); i++) {
		const struct timeline_entry *entry = intern_table_at(&merged->timeline, i);

		g_string_append_printf(out, "%s[%" PRIu64 ",\"%s\",\"%s\",%" PRIu64 "]",
				       i ? "," : "", entry->step,
				       entry->tier ? entry->tier->name : "engine",
				       colour_of(MODULE_NATIVE, entry->tier), entry->count);
	}
	g_string_append_c(out, ']');
	profile_free(merged);
}

/* Rows of [function, line, line, ...]. */
static void write_code(const struct profile *profile, GString *out)
{
	struct listings *listings = listings_new(profile);
	const GArray *versions = listings_versions(listings);

	g_string_append(out, ",\n\"code\":[");
	for (guint i = 0; i < versions->len; i++) {
		const struct version_weight *version =
			&g_array_index(versions, struct version_weight, i);
		g_autoptr(GString) listing = g_string_new(NULL);

		listings_write(listings, version, listing);
		write_member(out, i ? ",\n[" : "[",
			     profile_outer_function(profile, version->location)->name);
		for (char *rest = listing->str; rest && *rest;)
			write_member(out, ",", strsep(&rest, "\n"));
		g_string_append_c(out, ']');
	}
	g_string_append_c(out, ']');
	listings_free(listings);
}

static void write_data(const struct profile *profile, const struct render_options *options,
		       GString *out)
{
	unsigned int split = options->split | SPLIT_DETAILS;
	g_autofree char *quality = quality_line(profile);
	g_autofree char *unit = weight_unit(profile);
	g_autofree char *total = profile_weighs_samples(profile) ? NULL : total_weight(profile);

	write_member(out, "{\"quality\":", quality);
	write_member(out, ",\"unit\":", unit);
	write_member(out, ",\"total\":", total ? total : "");
	g_string_append_printf(out, ",\"seconds\":%" PRIu64 ".%" PRIu64 ",",
			       profile->duration / SECOND,
			       profile->duration % SECOND * 10 / SECOND);
	if (options->before) {
		struct call_tree tree = comparison_of(options->before, profile, split);
		g_autofree char *earlier = quality_line(options->before);

		write_labels(&tree, out);
		write_nodes(&tree, out);
		write_member(out, ",\"timeline\":[],\"code\":[],\"before\":", earlier);
		call_tree_clear(&tree);
	} else {
		struct call_tree tree = call_tree_of(profile, split);

		write_labels(&tree, out);
		write_nodes(&tree, out);
		write_timeline(profile, out);
		write_code(profile, out);
		call_tree_clear(&tree);
	}
	g_string_append_c(out, '}');
}

void html_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	g_string_append_printf(
		out, "%s<style>\n%s</style>\n<script type=\"application/json\" id=\"data\">",
		page_html, page_css);
	write_data(profile, options, out);
	g_string_append_printf(out, "</script>\n<script>\n'use strict';\n%s%s%s%s</script>\n",
			       model_js, flame_js, panels_js, main_js);
}

const struct format html_format = {
	.name = "html",
	.extensions = { ".html" },
	.uses = FORMAT_USES_SPLIT | FORMAT_USES_OWNERS_IN_DIFF,
	.implied_split = SPLIT_DETAILS,
	.write = html_view,
	.write_diff = html_view,
};
