#include "user/source/alloc/calibration.h"

/* Estimates disagree if they are over 3 standard deviations apart. */
#define MAX_SQUARED_DEVIATION 9
/* A stratum that is hit less than half as often as it should be has sites that are never hit. */
#define MAX_FACTOR 2
/* A stratum with few hits may have had a few too few by chance. */
#define HITS_OF_SLACK 3

static guint hash_stratum(const void *key)
{
	const struct stratum *stratum = key;

	return g_str_hash(stratum->class) + stratum->size_bits;
}

static gboolean is_same_stratum(const void *first, const void *second)
{
	const struct stratum *one = first;
	const struct stratum *other = second;

	return one->size_bits == other->size_bits && !strcmp(one->class, other->class);
}

void calibration_init(struct calibration *calibration)
{
	*calibration = (struct calibration){
		.strata = g_ptr_array_new_with_free_func(g_free),
		.index = g_hash_table_new(hash_stratum, is_same_stratum),
		.classes = g_string_chunk_new(KIB),
		.in_last_window = g_ptr_array_new(),
	};
}

void calibration_clear(struct calibration *calibration)
{
	g_hash_table_unref(calibration->index);
	g_ptr_array_unref(calibration->strata);
	g_string_chunk_free(calibration->classes);
	g_ptr_array_unref(calibration->in_last_window);
}

struct stratum *calibration_stratum(struct calibration *calibration, const char *class,
				    uint64_t object_size)
{
	struct stratum key = { .class = class, .size_bits = g_bit_storage(object_size) };
	struct stratum *stratum = g_hash_table_lookup(calibration->index, &key);

	if (!stratum) {
		key.class = g_string_chunk_insert(calibration->classes, class);
		stratum = g_memdup2(&key, sizeof(key));
		g_ptr_array_add(calibration->strata, stratum);
		g_hash_table_add(calibration->index, stratum);
	}
	stratum->object_size = MAX(object_size, 1);
	return stratum;
}

void calibration_add_hit(struct calibration *calibration, struct stratum *stratum, double unseen)
{
	stratum->hit_bytes += unseen;
	calibration->hit_bytes += unseen;
	calibration->hit_squares += unseen * unseen;
}

void calibration_add_object(struct calibration *calibration, struct stratum *stratum, uint64_t size)
{
	if (!stratum->in_last_window)
		g_ptr_array_add(calibration->in_last_window, stratum);
	stratum->in_last_window += (double)size;
}

void calibration_end_window(struct calibration *calibration, double bytes, double scale)
{
	for (guint i = 0; i < calibration->in_last_window->len; i++) {
		struct stratum *stratum = calibration->in_last_window->pdata[i];
		double found = stratum->in_last_window * scale;

		stratum->window_bytes += found;
		stratum->window_squares += found * found;
		stratum->window_products += found * bytes;
		stratum->in_last_window = 0;
		calibration->found_bytes += found;
	}
	g_ptr_array_set_size(calibration->in_last_window, 0);
	calibration->window_bytes += bytes;
	calibration->window_squares += bytes * bytes;
	calibration->window_scales += bytes * scale;
}

static double square(double value)
{
	return value * value;
}

/*
 * This is the variance of a ratio estimator. To that comes the effect of one window more, since
 * the few that were taken may all have been alike, or have all missed a large object.
 */
static double variance_by_windows(const struct calibration *all, const struct stratum *stratum)
{
	double share = stratum->window_bytes / all->window_bytes;
	double scatter = stratum->window_squares - 2 * share * stratum->window_products +
			 square(share) * all->window_squares;
	double one_more =
		MAX(all->window_squares, (double)stratum->object_size * all->window_scales) /
		all->window_bytes;

	return (MAX(scatter, 0) + square(one_more)) / square(all->window_bytes);
}

/* Weighs the two shares by their precision. If they disagree, the hits are the biased one. */
static void estimate_share(const struct calibration *all, struct stratum *stratum)
{
	double by_hits = stratum->hit_bytes / all->hit_bytes;
	double by_windows = stratum->window_bytes / all->window_bytes;
	double share = MIN((by_hits + by_windows) / 2, 1);
	double one_hit = all->hit_squares / square(all->hit_bytes);
	double of_hits = (share * (1 - share) + one_hit) * one_hit;
	double of_windows = variance_by_windows(all, stratum);
	bool is_biased =
		square(by_hits - by_windows) > MAX_SQUARED_DEVIATION * (of_hits + of_windows);
	double trust = is_biased ? 1 : of_hits / (of_hits + of_windows);

	stratum->estimate = trust * by_windows + (1 - trust) * by_hits;
	stratum->variance = trust * of_windows;
}

/*
 * Bytes that the hits deny one stratum, they give to others. So a share gives way if it is
 * uncertain, and also if it is further out than its windows would have it.
 */
static double slack_of(const struct calibration *all, const struct stratum *stratum, double excess)
{
	double lead = stratum->estimate - stratum->window_bytes / all->window_bytes;
	double doubt = lead * excess > 0 ? MIN(square(lead), square(excess)) : 0;

	return (stratum->variance + doubt) * MIN(stratum->estimate, 1);
}

/* The shares have to add up. Returns their new sum. */
static double reconcile(const struct calibration *all)
{
	double excess = -1;
	double slack = 0;
	double sum = 0;

	for (guint i = 0; i < all->strata->len; i++)
		excess += ((const struct stratum *)all->strata->pdata[i])->estimate;
	for (guint i = 0; i < all->strata->len; i++)
		slack += slack_of(all, all->strata->pdata[i], excess);
	for (guint i = 0; i < all->strata->len; i++) {
		struct stratum *stratum = all->strata->pdata[i];
		double part = slack_of(all, stratum, excess) / slack;

		stratum->estimate = MAX(stratum->estimate - excess * part, 0);
		sum += stratum->estimate;
	}
	return sum;
}

static void divide_bytes(const struct calibration *all, struct stratum *stratum, double bytes)
{
	double limit =
		MAX_FACTOR * stratum->hit_bytes + HITS_OF_SLACK * all->hit_squares / all->hit_bytes;
	double with_stacks = stratum->hit_bytes > 0 ? MIN(bytes, limit) : 0;

	stratum->factor = stratum->hit_bytes > 0 ? with_stacks / stratum->hit_bytes : 1;
	stratum->stackless = bytes - with_stacks;
}

void calibration_solve(struct calibration *calibration)
{
	GPtrArray *strata = calibration->strata;

	for (guint i = 0; i < strata->len; i++)
		((struct stratum *)strata->pdata[i])->factor = 1;
	/* Windows tell nothing if most of what is in them cannot be read. */
	if (calibration->hit_bytes <= 0 ||
	    calibration->found_bytes <= calibration->window_bytes / 2)
		return;
	for (guint i = 0; i < strata->len; i++)
		estimate_share(calibration, strata->pdata[i]);

	double sum = reconcile(calibration);

	for (guint i = 0; i < strata->len; i++) {
		struct stratum *stratum = strata->pdata[i];

		divide_bytes(calibration, stratum,
			     stratum->estimate / sum * calibration->hit_bytes);
	}
}
