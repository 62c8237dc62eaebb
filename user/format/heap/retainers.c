#include "user/format/heap/retainers.h"

#include <inttypes.h>

#include "user/profile/heap_summary.h"
#include "user/profile/retainer_rows.h"
#include "user/profile/summary.h"
#include "user/profile/weights.h"

/* A path must not be cut short, so a terminal gets fewer branches instead of fewer rows. */
#define LEAST_SHARE_ON_A_TERMINAL 2.0
#define LEAST_SHARE 0.1
#define NUMBERS_WIDTH 29

static void write_row(const struct retainer_row *row, uint64_t total, GString *out)
{
	g_autofree char *size = size_text(row->bytes);
	const char *sign = row->is_object ? "= " : row->continues ? "> " : row->indent ? "+ " : "";

	if (row->continues)
		g_string_append_printf(out, "%*s", NUMBERS_WIDTH, "");
	else
		g_string_append_printf(out, "%6.1f%% %10s %10" PRIu64, percent(row->bytes, total),
				       size, row->objects);
	g_string_append_printf(out, "  %*s%s%s\n", (int)(2 * row->indent), "", sign, row->text);
}

void retainers_view(const struct profile *profile, const struct render_options *options,
		    GString *out)
{
	g_autofree char *summary = heap_summary(profile);
	g_autofree char *search = retainers_summary(profile);
	uint64_t total = retained_bytes(profile->heap);

	if (options->narrowing_note)
		g_string_append_printf(out, "%s\n\n", options->narrowing_note);
	g_string_append_printf(out, "%s\n%s\n", summary, search);
	if (!total)
		return;

	struct heap_sites sites = heap_sites_of(profile);
	g_autoptr(GArray) rows = retainer_rows_of(
		profile, &sites, options->max_rows ? LEAST_SHARE_ON_A_TERMINAL : LEAST_SHARE);

	g_string_append_printf(out, "\n%7s %10s %10s  Path from a root to the objects (=)\n",
			       "Share", "Bytes", "Objects");
	for (guint i = 0; i < rows->len; i++)
		write_row(&g_array_index(rows, struct retainer_row, i), total, out);
	heap_sites_clear(&sites);
}

const struct format retainers_format = {
	.name = "retainers",
	.needs = FORMAT_NEEDS_HEAP | FORMAT_NEEDS_RETAINERS,
	.takes_whole_heap = true,
	.write = retainers_view,
};
