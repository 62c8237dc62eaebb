#include "user/format/heap/lifetimes.h"

#include "resolve/base/printable.h"
#include "user/format/text/rows.h"
#include "user/profile/heap_summary.h"
#include "user/profile/summary.h"
#include "user/profile/weights.h"

#define ROW_FORMAT "%10s %11s %10s %6s  %-17s %-17s %-11s %s\n"
#define SITE_COLUMN 90
#define SHOWN_CALLERS 4
#define LIVES_LEGEND                                                                                  \
	"Lives are of the bytes that died, and are ranges because only a collection shows a death.\n" \
	"A site has a usual life if all its objects seem to die at one age."

const char *const lifetime_headings[LIFETIME_COLUMNS] = {
	"Alive", "Growth", "Allocated", "Died", "Median life", "90th percentile", "Usual life",
};

static char *life_text(struct age_range life)
{
	g_autofree char *least = age_text(life.least);
	g_autofree char *most = age_text(life.most);

	if (!life.least)
		return g_strconcat("under ", most, NULL);
	return g_strconcat(least, " to ", most, NULL);
}

static char *signed_size(const char *sign, uint64_t bytes)
{
	g_autofree char *size = size_text(bytes);

	return bytes ? g_strconcat(sign, size, NULL) : g_strdup("-");
}

char **lifetime_cells(const struct heap_sites *sites, const struct site *site)
{
	uint64_t dead = site->by_fate[FATE_DEAD];
	char *cells[LIFETIME_COLUMNS + 1] = {
		signed_size("", site->by_fate[FATE_ALIVE]),
		sites->tells_growth ? signed_size("+", site->growth) : g_strdup("?"),
		signed_size("", site->allocated),
		g_strdup_printf("%.1f%%", percent_good(site->allocated - dead, site->allocated)),
		dead ? life_text(site->median_life) : g_strdup("-"),
		dead ? life_text(site->long_life) : g_strdup("-"),
		site->usual_life ? age_text(site->usual_life) : g_strdup("-"),
	};

	return g_memdup2((const void *)cells, sizeof(cells));
}

double site_importance(const struct site *site, uint64_t live, uint64_t allocated)
{
	if (site->growth)
		return 100;
	return MAX(percent(site->by_fate[FATE_ALIVE], live), percent(site->allocated, allocated));
}

const char *lifetimes_legend(const struct heap *heap)
{
	if (!heap_tells_growth(heap))
		return "Growth cannot be told without two full collections that are well apart; record for longer.\n" LIVES_LEGEND;
	return "Growth is a steady rise of live bytes since the full collection nearest the middle of the recording.\n" LIVES_LEGEND;
}

/* The function that allocates is often a library's, and its callers tell whose leak it is. */
static void write_callers(const struct profile *profile, uint32_t stack, GString *out)
{
	size_t passed = 0;

	for (; stack != EMPTY_STACK; stack = profile_stack(profile, stack)->caller) {
		const struct location *location =
			profile_location(profile, profile_stack(profile, stack)->location);

		for (uint32_t i = 0; i < location->line_count; i++, passed++) {
			if (passed > SHOWN_CALLERS)
				return;

			uint32_t function = profile_lines(profile, location)[i].function;
			g_autofree char *name =
				printable(profile_function(profile, function)->name);

			if (passed)
				g_string_append_printf(out, "%*s  from %s\n", SITE_COLUMN, "",
						       name);
		}
	}
}

static void write_row(const char *const *cells, const char *name, GString *out)
{
	g_string_append_printf(out, ROW_FORMAT, cells[0], cells[1], cells[2], cells[3], cells[4],
			       cells[5], cells[6], name);
}

static void write_sites(const struct profile *profile, size_t max_rows, GString *out)
{
	struct heap_sites sites = heap_sites_of(profile);
	struct row_count count = { .limit = max_rows };
	uint64_t live = heap_sites_live_bytes(&sites);

	write_row(lifetime_headings, "Site", out);
	for (guint i = 0; i < sites.sites->len; i++) {
		const struct site *site = heap_site(&sites, i);

		if (!count_row(&count, site_importance(site, live, profile->sums.value)))
			continue;

		g_auto(GStrv) cells = lifetime_cells(&sites, site);
		g_autofree char *name = site_name(site);

		write_row((const char *const *)cells, name, out);
		if (site->growth)
			write_callers(profile, site->live_stack, out);
	}
	note_rows_left_out(&count, out);
	heap_sites_clear(&sites);
}

static bool has_deaths(const struct heap *heap)
{
	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		if (cohort_fate(heap_cohort(heap, i)) == FATE_DEAD)
			return true;
	}
	return false;
}

void lifetimes_view(const struct profile *profile, const struct render_options *options,
		    GString *out)
{
	g_autofree char *summary = heap_summary(profile);

	if (options->narrowing_note)
		g_string_append_printf(out, "%s\n\n", options->narrowing_note);
	g_string_append_printf(out, "%s\n", summary);
	if (!heap_has_full_collection(profile->heap) && !has_deaths(profile->heap))
		return;
	g_string_append_c(out, '\n');
	write_sites(profile, options->max_rows, out);
	g_string_append_printf(out, "\n%s\n", lifetimes_legend(profile->heap));
}

const struct format lifetimes_format = {
	.name = "lifetimes",
	.needs = FORMAT_NEEDS_HEAP,
	.takes_whole_heap = true,
	.write = lifetimes_view,
};
