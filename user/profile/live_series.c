#include "user/profile/live_series.h"

static uint32_t layer_of(const struct live_series *series, uint32_t site)
{
	for (uint32_t i = 0; i < series->site_count; i++) {
		if (series->sites[i] == site)
			return i;
	}
	return PLOTTED_SITES;
}

static void choose_sites(struct live_series *series, const struct heap *heap,
			 const struct heap_sites *sites)
{
	g_autofree double *areas = g_new0(double, sites->sites->len + 1);

	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		const struct cohort *cohort = heap_cohort(heap, i);

		if (cohort->alive_at)
			areas[sites->of_sample[cohort->sample]] +=
				(double)cohort->bytes *
				(double)(cohort->alive_at - cohort->born_from + 1);
	}
	while (series->site_count < MIN(PLOTTED_SITES, sites->sites->len)) {
		uint32_t best = series->site_count;

		/* Sites that grow come first in the list. */
		for (uint32_t i = 0;
		     !heap_site(sites, series->site_count)->growth && i < sites->sites->len; i++)
			best = areas[i] > areas[best] ? i : best;
		if (areas[best] == 0)
			return;
		areas[best] = 0;
		series->sites[series->site_count++] = best;
	}
}

static GArray *empty_points(const struct heap_process *process)
{
	g_autoptr(GArray) full = heap_full_collections(process);
	GArray *points = g_array_new(FALSE, TRUE, sizeof(struct live_point));
	uint64_t count = MIN(full->len, MAX_SERIES_POINTS);

	g_array_set_size(points, (guint)count + 1);
	g_array_index(points, struct live_point, 0).time =
		count ? g_array_index(full, uint64_t, 0) : 0;
	for (uint64_t i = 1; i <= count; i++)
		g_array_index(points, struct live_point, i).time =
			g_array_index(full, uint64_t, i * full->len / count - 1);
	return points;
}

static void add_cohort(GArray *points, const struct cohort *cohort, uint32_t layer)
{
	struct live_point *all = (struct live_point *)points->data;

	all[0].time = MIN(all[0].time, cohort->born_from);
	for (guint i = 1; i < points->len && all[i].time <= cohort->alive_at; i++)
		all[i].bytes[layer] += all[i].time >= cohort->born_by ? cohort->bytes : 0;
}

struct live_series live_series_of(const struct heap *heap, const struct heap_sites *sites)
{
	struct live_series series = {
		.processes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
	};

	choose_sites(&series, heap, sites);
	for (uint32_t i = 0; i < heap->processes->len; i++)
		g_ptr_array_add(series.processes, empty_points(heap_process(heap, i)));
	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		const struct cohort *cohort = heap_cohort(heap, i);

		add_cohort(series.processes->pdata[cohort->process], cohort,
			   layer_of(&series, sites->of_sample[cohort->sample]));
	}
	return series;
}

void live_series_clear(struct live_series *series)
{
	g_clear_pointer(&series->processes, g_ptr_array_unref);
}
