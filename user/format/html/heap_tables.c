#include "user/format/html/heap_tables.h"

#include <inttypes.h>

#include "resolve/base/printable.h"
#include "user/format/heap/lifetimes.h"
#include "user/profile/heap_summary.h"
#include "user/profile/live_series.h"
#include "user/profile/retainer_rows.h"

#define MAX_LISTED_SITES 200
#define LEAST_SITE_SHARE 0.05
#define LEAST_RETAINER_SHARE 0.5

static void write_text(GString *out, const char *before, const char *text)
{
	g_string_append(out, before);
	append_json_string(out, text);
}

static void write_cells(GString *out, const char *const *cells)
{
	for (size_t i = 0; i < LIFETIME_COLUMNS; i++)
		write_text(out, i ? "," : "[", cells[i]);
	g_string_append_c(out, ']');
}

static void write_site(const struct heap_sites *sites, const struct site *site, GString *out)
{
	g_auto(GStrv) cells = lifetime_cells(sites, site);
	g_autofree char *name = site_name(site);
	g_autofree char *function = printable(site->function);

	write_text(out, "{\"name\":", name);
	write_text(out, ",\"function\":", function);
	g_string_append_printf(out, ",\"grows\":%s,\"cells\":", site->growth ? "true" : "false");
	write_cells(out, (const char *const *)cells);
	g_string_append_c(out, '}');
}

static void write_sites(const struct profile *profile, const struct heap_sites *sites, GString *out)
{
	uint64_t live = heap_sites_live_bytes(sites);
	uint32_t count = 0;

	g_string_append(out, ",\"sites\":[");
	for (guint i = 0; i < sites->sites->len && count < MAX_LISTED_SITES; i++) {
		if (site_importance(heap_site(sites, i), live, profile->sums.value) <
		    LEAST_SITE_SHARE)
			continue;
		g_string_append(out, count++ ? "," : "");
		write_site(sites, heap_site(sites, i), out);
	}
	g_string_append_printf(out, "],\"unlistedSites\":%u", sites->sites->len - count);
}

static void write_points(const GArray *points, uint32_t site_count, uint64_t origin, GString *out)
{
	for (guint i = 0; i < points->len; i++) {
		const struct live_point *point = &g_array_index(points, struct live_point, i);

		g_string_append_printf(out, "%s[%" PRId64, i ? "," : "[",
				       (int64_t)(point->time - origin) / (int64_t)MICROSECOND);
		for (uint32_t layer = 0; layer < site_count; layer++)
			g_string_append_printf(out, ",%" PRIu64, point->bytes[layer]);
		g_string_append_printf(out, ",%" PRIu64 "]", point->bytes[PLOTTED_SITES]);
	}
	g_string_append_c(out, ']');
}

static void write_series(const struct heap *heap, const struct heap_sites *sites, uint64_t origin,
			 GString *out)
{
	struct live_series series = live_series_of(heap, sites);
	uint32_t count = 0;

	g_string_append(out, ",\"plotted\":[");
	for (uint32_t i = 0; i < series.site_count; i++) {
		g_string_append(out, i ? "," : "");
		write_site(sites, heap_site(sites, series.sites[i]), out);
	}
	g_string_append(out, "],\"series\":[");
	for (guint i = 0; i < series.processes->len; i++) {
		const GArray *points = series.processes->pdata[i];

		if (points->len < 2)
			continue;
		g_string_append(out, count++ ? "," : "");
		write_points(points, series.site_count, origin, out);
	}
	g_string_append_c(out, ']');
	live_series_clear(&series);
}

static void write_retainers(const struct profile *profile, const struct heap_sites *sites,
			    GString *out)
{
	g_autoptr(GArray) rows = retainer_rows_of(profile, sites, LEAST_RETAINER_SHARE);
	g_autofree char *summary = retainers_summary(profile);

	write_text(out, ",\"retainersSummary\":", summary);
	g_string_append_printf(out, ",\"retained\":%" PRIu64 ",\"retainers\":[",
			       retained_bytes(profile->heap));
	for (guint i = 0; i < rows->len; i++) {
		const struct retainer_row *row = &g_array_index(rows, struct retainer_row, i);

		write_text(out, i ? ",{\"text\":" : "{\"text\":", row->text);
		g_string_append_printf(out,
				       ",\"bytes\":%" PRIu64 ",\"objects\":%" PRIu64
				       ",\"indent\":%u,\"continues\":%s,\"isObject\":%s}",
				       row->bytes, row->objects, row->indent,
				       row->continues ? "true" : "false",
				       row->is_object ? "true" : "false");
	}
	g_string_append_c(out, ']');
}

void write_heap_tables(const struct profile *profile, uint64_t origin, GString *out)
{
	struct heap_sites sites = heap_sites_of(profile);
	g_autofree char *summary = heap_summary(profile);

	write_text(out, "{\"summary\":", summary);
	write_text(out, ",\"legend\":", lifetimes_legend(profile->heap));
	g_string_append(out, ",\"headings\":");
	write_cells(out, lifetime_headings);
	write_sites(profile, &sites, out);
	write_series(profile->heap, &sites, origin, out);
	write_retainers(profile, &sites, out);
	g_string_append_c(out, '}');
	heap_sites_clear(&sites);
}
