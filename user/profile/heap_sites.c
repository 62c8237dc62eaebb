#include "user/profile/heap_sites.h"

#include "resolve/base/printable.h"
#include "user/profile/heap_values.h"
#include "user/profile/own_frames.h"

/* Growth must be this many standard deviations of the sampling's noise. */
#define GROWTH_DEVIATIONS 2.5
/* The compared collections must span one part in this many of the recording. */
#define LEAST_COMPARED_PART 5
#define MIN_DEATHS_FOR_USUAL_LIFE 10

struct site_sums {
	struct site site;
	uint64_t bytes_of_live_stack;
	uint64_t live[GROWTH_STEPS + 1]; /* at each checkpoint, in all processes */
	double variance;		 /* of the last of those less the first */
	uint64_t oldest_alive;		 /* the greatest age at which an object was proved alive */
	uint64_t youngest_dead;
	uint64_t deaths; /* of sampled objects */
	uint32_t first_sample;
	bool has_several_steps;
};

/* The full collections of one process at which live bytes are compared. */
struct checkpoints {
	uint64_t times[GROWTH_STEPS + 1]; /* all 0 if no two are far enough apart */
	bool has_several_steps;
};

struct site_age {
	uint64_t age;
	uint64_t bytes;
	uint32_t site;
};

static const struct location *leaf_of(const struct profile *profile, uint32_t stack)
{
	return profile_location(profile, profile_stack(profile, stack)->location);
}

static const char *class_of(const struct profile *profile, uint32_t stack)
{
	if (stack == EMPTY_STACK ||
	    profile_module(profile, leaf_of(profile, stack)->module)->kind != MODULE_MARKER)
		return profile->empty_string;

	const struct function *marker =
		profile_outer_function(profile, profile_stack(profile, stack)->location);

	return marker && !may_hide_own_frames(marker->name) ? marker->name : profile->empty_string;
}

static struct site site_of(const struct profile *profile, uint32_t stack)
{
	struct site site = { .class = class_of(profile, stack),
			     .function = profile->empty_string,
			     .file = profile->empty_string };

	site.live_stack = *site.class ? profile_stack(profile, stack)->caller : stack;
	if (site.live_stack == EMPTY_STACK || !leaf_of(profile, site.live_stack)->line_count)
		return site;

	const struct source_line *line = profile_lines(profile, leaf_of(profile, site.live_stack));
	bool is_inexact = leaf_of(profile, site.live_stack)->line_count > 1 &&
			  !strcmp(profile_function(profile, line->function)->name, INLINED_NAME);

	/* The marker alone would join the sites of all functions. */
	line += is_inexact;
	site.function = profile_function(profile, line->function)->name;
	if (is_inexact) {
		g_autofree char *name = g_strconcat(INLINED_ROW_PREFIX, site.function, NULL);

		site.function = g_intern_string(name);
	}
	site.file = profile_function(profile, line->function)->file;
	site.line = line->line;
	return site;
}

static void add_samples(const struct profile *profile, struct intern_table *all, uint32_t *numbers)
{
	g_autofree struct sample *live = heap_live_samples(profile);

	for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
		struct site_sums key = { .site = site_of(profile,
							 profile_sample(profile, i)->stack),
					 .youngest_dead = UINT64_MAX,
					 .first_sample = i };

		numbers[i] = intern_table_add(all, &key);

		struct site_sums *sums = intern_table_at(all, numbers[i]);

		sums->site.allocated += profile_sample(profile, i)->value;
		sums->site.live_objects += live[i].objects;
		if (live[i].value > sums->bytes_of_live_stack) {
			sums->bytes_of_live_stack = live[i].value;
			sums->site.live_stack = key.site.live_stack;
		}
	}
}

static uint64_t distance(uint64_t first, uint64_t second)
{
	return MAX(first, second) - MIN(first, second);
}

/* Only objects born in the recording are seen, so at first every site grows that keeps any. */
static struct checkpoints checkpoints_of(const struct heap_process *process, uint64_t first_birth)
{
	g_autoptr(GArray) full = heap_full_collections(process);
	const uint64_t *starts = (const uint64_t *)full->data;
	struct checkpoints checkpoints = { 0 };
	uint64_t longest_step = 0;
	uint32_t first = 0;

	if (full->len < 2)
		return checkpoints;

	uint32_t last = full->len - 1;
	uint64_t length = starts[last] - MIN(first_birth, starts[0]);
	uint64_t halfway = starts[last] - length / 2;
	uint64_t latest = starts[last] - length / LEAST_COMPARED_PART;

	if (starts[0] > latest)
		return checkpoints;
	for (uint32_t i = 1; i < last && starts[i] <= latest; i++)
		first = distance(starts[i], halfway) <= distance(starts[first], halfway) ? i
											 : first;
	for (uint64_t i = 0; i <= GROWTH_STEPS; i++)
		checkpoints.times[i] = starts[first + i * (last - first) / GROWTH_STEPS];
	for (size_t i = 0; i < GROWTH_STEPS; i++)
		longest_step = MAX(longest_step, checkpoints.times[i + 1] - checkpoints.times[i]);
	checkpoints.has_several_steps = longest_step <= (starts[last] - starts[first]) / 2;
	return checkpoints;
}

/* By process. The caller frees them. */
static struct checkpoints *all_checkpoints(const struct heap *heap)
{
	uint32_t count = heap->processes->len;
	struct checkpoints *checkpoints = g_new0(struct checkpoints, count + 1);
	g_autofree uint64_t *first_births = g_new0(uint64_t, count + 1);

	for (uint32_t i = 0; i < count; i++)
		first_births[i] = UINT64_MAX;
	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		const struct cohort *cohort = heap_cohort(heap, i);

		first_births[cohort->process] =
			MIN(first_births[cohort->process], cohort->born_from);
	}
	for (uint32_t i = 0; i < count; i++)
		checkpoints[i] = checkpoints_of(heap_process(heap, i), first_births[i]);
	return checkpoints;
}

bool heap_tells_growth(const struct heap *heap)
{
	g_autofree struct checkpoints *checkpoints = all_checkpoints(heap);

	for (uint32_t i = 0; i < heap->processes->len; i++) {
		if (checkpoints[i].times[GROWTH_STEPS])
			return true;
	}
	return false;
}

static bool lives_at(const struct cohort *cohort, uint64_t time)
{
	return time && cohort->born_by <= time && time <= cohort->alive_at;
}

static uint64_t least_life(const struct cohort *cohort)
{
	return cohort->alive_at - MIN(cohort->born_by, cohort->alive_at);
}

static void add_cohort(struct site_sums *sums, const struct cohort *cohort,
		       const struct checkpoints *checkpoints)
{
	const uint64_t *times = checkpoints->times;

	sums->site.by_fate[cohort_fate(cohort)] += cohort->bytes;
	sums->oldest_alive = MAX(sums->oldest_alive, least_life(cohort));
	if (cohort_fate(cohort) == FATE_DEAD) {
		sums->youngest_dead = MIN(sums->youngest_dead, cohort->dead_by - cohort->born_from);
		sums->deaths += cohort->count;
	}
	sums->has_several_steps |= checkpoints->has_several_steps;
	for (size_t i = 0; i <= GROWTH_STEPS; i++)
		sums->live[i] += lives_at(cohort, times[i]) ? cohort->bytes : 0;
	if (lives_at(cohort, times[0]) != lives_at(cohort, times[GROWTH_STEPS]))
		sums->variance += (double)cohort->bytes * (double)cohort->bytes /
				  (double)MAX(cohort->count, 1);
}

/* A queue that happens to be full at the end has fallen before, or has risen only once. */
static uint64_t growth_of(const struct site_sums *sums)
{
	const uint64_t *live = sums->live;
	uint64_t growth = live[GROWTH_STEPS] - MIN(live[0], live[GROWTH_STEPS]);
	unsigned int rises = 0;

	for (size_t i = 0; i < GROWTH_STEPS; i++) {
		if (live[i] > live[i + 1] && live[i] - live[i + 1] > growth / GROWTH_STEPS)
			return 0;
		rises += live[i + 1] > live[i];
	}
	if (sums->has_several_steps && rises < 2)
		return 0;

	double needed = GROWTH_DEVIATIONS * GROWTH_DEVIATIONS * sums->variance;

	return (double)growth * (double)growth > needed ? growth : 0;
}

static void add_cohorts(const struct heap *heap, struct intern_table *all, const uint32_t *numbers)
{
	g_autofree struct checkpoints *checkpoints = all_checkpoints(heap);

	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		const struct cohort *cohort = heap_cohort(heap, i);

		add_cohort(intern_table_at(all, numbers[cohort->sample]), cohort,
			   &checkpoints[cohort->process]);
	}
}

static GArray *ages_at_death(const struct heap *heap, const uint32_t *numbers, bool is_most)
{
	GArray *ages = g_array_new(FALSE, FALSE, sizeof(struct site_age));

	for (uint32_t i = 0; i < heap_cohort_count(heap); i++) {
		const struct cohort *cohort = heap_cohort(heap, i);
		struct site_age age = { .bytes = cohort->bytes, .site = numbers[cohort->sample] };

		if (cohort_fate(cohort) != FATE_DEAD)
			continue;
		age.age = is_most ? cohort->dead_by - cohort->born_from : least_life(cohort);
		g_array_append_val(ages, age);
	}
	g_array_sort(ages, compare_leading_u64);
	return ages;
}

/* A percentile of the true ages is between that of their lower and that of their upper bounds. */
static void find_percentiles(const struct heap *heap, struct intern_table *all,
			     const uint32_t *numbers, bool is_most)
{
	g_autoptr(GArray) ages = ages_at_death(heap, numbers, is_most);
	g_autofree uint64_t *passed = g_new0(uint64_t, intern_table_count(all) + 1);

	for (guint i = 0; i < ages->len; i++) {
		const struct site_age *age = &g_array_index(ages, struct site_age, i);
		struct site *site = intern_table_at(all, age->site);
		uint64_t dead = site->by_fate[FATE_DEAD];

		if (passed[age->site] < dead - dead / 2)
			*(is_most ? &site->median_life.most : &site->median_life.least) = age->age;
		if (passed[age->site] < dead - dead / 10)
			*(is_most ? &site->long_life.most : &site->long_life.least) = age->age;
		passed[age->site] += age->bytes;
	}
}

/*
 * Collections meet objects at all ages. If none was seen alive much older than the youngest that
 * was seen dead, they all die at about that age, however far apart the collections are.
 */
static uint64_t usual_life_of(const struct site_sums *sums)
{
	uint64_t low = MIN(sums->oldest_alive, sums->youngest_dead);
	uint64_t high = MAX(sums->oldest_alive, sums->youngest_dead);
	struct age_range median = sums->site.median_life;

	if (sums->deaths < MIN_DEATHS_FOR_USUAL_LIFE || high - low > low / 2)
		return 0;
	return CLAMP(low + (high - low) / 2, median.least, median.most);
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *first = left;
	const struct site *second = right;

	return compare_leading_u64_falling(&first->growth, &second->growth) ?:
	       compare_leading_u64_falling(&first->by_fate[FATE_ALIVE], &second->by_fate[FATE_ALIVE]) ?:
	       compare_leading_u64_falling(&first->allocated, &second->allocated);
}

struct heap_sites heap_sites_of(const struct profile *profile)
{
	g_autofree uint32_t *numbers = g_new0(uint32_t, profile_sample_count(profile) + 1);
	g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(struct site_sums));
	struct heap_sites sites = { .sites = g_array_new(FALSE, FALSE, sizeof(struct site)),
				    .tells_growth = heap_tells_growth(profile->heap) };
	struct intern_table all;

	intern_table_init(&all, sizeof(struct site_sums), offsetof(struct site, allocated));
	add_samples(profile, &all, numbers);
	add_cohorts(profile->heap, &all, numbers);
	find_percentiles(profile->heap, &all, numbers, false);
	find_percentiles(profile->heap, &all, numbers, true);
	for (uint32_t i = 0; i < intern_table_count(&all); i++) {
		struct site_sums *sums = intern_table_at(&all, i);

		sums->site.usual_life = usual_life_of(sums);
		/* Objects that all die at one age only pile up until the first have reached it. */
		sums->site.growth = sums->site.usual_life ? 0 : growth_of(sums);
		g_array_append_vals(sorted, sums, 1);
	}
	intern_table_clear(&all);
	g_array_sort(sorted, compare_sites);

	g_autofree uint32_t *ranks = g_new0(uint32_t, sorted->len + 1);

	for (guint i = 0; i < sorted->len; i++) {
		const struct site_sums *sums = &g_array_index(sorted, struct site_sums, i);

		ranks[numbers[sums->first_sample]] = i;
		g_array_append_vals(sites.sites, &sums->site, 1);
	}
	for (uint32_t i = 0; i < profile_sample_count(profile); i++)
		numbers[i] = ranks[numbers[i]];
	sites.of_sample = g_steal_pointer(&numbers);
	return sites;
}

void heap_sites_clear(struct heap_sites *sites)
{
	g_clear_pointer(&sites->sites, g_array_unref);
	g_clear_pointer(&sites->of_sample, g_free);
}

uint64_t heap_sites_live_bytes(const struct heap_sites *sites)
{
	uint64_t live = 0;

	for (guint i = 0; i < sites->sites->len; i++)
		live += heap_site(sites, i)->by_fate[FATE_ALIVE];
	return live;
}

char *site_name(const struct site *site)
{
	g_autoptr(GString) name = g_string_new(site->class);
	const char *slash = strrchr(site->file, '/');

	if (*site->function)
		g_string_append_printf(name, "%s%s", name->len ? " in " : "", site->function);
	if (site->line)
		g_string_append_printf(name, " [%s:%u]", slash ? slash + 1 : site->file,
				       (uint32_t)site->line);
	return printable(name->len ? name->str : "[no stack]");
}
