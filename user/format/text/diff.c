#include "user/format/text/diff.h"

#include "user/format/text/callers.h"
#include "user/format/text/charging.h"
#include "user/format/text/rows.h"
#include "user/profile/comparison.h"
#include "user/profile/function_totals.h"
#include "user/profile/matching.h"
#include "user/profile/summary.h"
#include "user/profile/weights.h"

struct change {
	double self[SIDES];
	double total[SIDES];
	const char *name;
};

static const struct node_weights *weights_of(const struct call_tree *tree, enum side side)
{
	return side == BEFORE ? &tree->before : &tree->weights;
}

static void note_shares(const struct call_tree *tree, enum side side, GArray *changes)
{
	const struct node_weights *weights = weights_of(tree, side);
	g_autoptr(GArray) rows = function_totals_of(tree, weights);
	uint64_t all = weights->total;

	for (guint i = 0; i < rows->len; i++) {
		const struct function_total *row = &g_array_index(rows, struct function_total, i);
		struct change *change = &g_array_index(changes, struct change, row->label);

		change->self[side] = percent(row->self, all);
		change->total[side] = percent(row->total, all);
		change->name = call_tree_label(tree, row->label)->text;
	}
}

/* As in the text view, a lock's function gives its waits to its caller, and keeps its total. */
static void charge_waits(const struct call_tree *tree, const struct profile *profile,
			 enum side side, GArray *changes)
{
	const struct node_weights *weights = weights_of(tree, side);
	struct node_weights charged = waits_charged_to_callers(profile, tree, weights);
	g_autoptr(GArray) rows = function_totals_of(tree, &charged);

	for (guint i = 0; i < changes->len; i++)
		g_array_index(changes, struct change, i).self[side] = 0;
	for (guint i = 0; i < rows->len; i++) {
		const struct function_total *row = &g_array_index(rows, struct function_total, i);

		g_array_index(changes, struct change, row->label).self[side] =
			percent(row->self, weights->total);
	}
	g_free(charged.self);
}

static double difference(const double *shares)
{
	return shares[AFTER] - shares[BEFORE];
}

static int compare_largest_first(const void *left, const void *right)
{
	const struct change *first = left;
	const struct change *second = right;
	double order = ABS(difference(second->self)) - ABS(difference(first->self));

	if (order == 0)
		order = ABS(difference(second->total)) - ABS(difference(first->total));
	return (order > 0) - (order < 0);
}

static void write_changes(const struct call_tree *tree, const struct profile *profile,
			  const struct render_options *options, GString *out)
{
	g_autoptr(GArray) changes = g_array_new(FALSE, TRUE, sizeof(struct change));
	struct row_count count = { .limit = options->max_rows };

	g_array_set_size(changes, intern_table_count(&tree->labels));
	note_shares(tree, BEFORE, changes);
	note_shares(tree, AFTER, changes);
	if (options->is_own_only) {
		charge_waits(tree, options->before, BEFORE, changes);
		charge_waits(tree, profile, AFTER, changes);
	}
	g_array_sort(changes, compare_largest_first);
	g_string_append_printf(out, "%-25s %s\n%7s %7s %7s   %7s %7s %7s  Function\n", "  Self",
			       "  Total", "Change", "Before", "After", "Change", "Before", "After");
	for (guint i = 0; i < changes->len; i++) {
		const struct change *change = &g_array_index(changes, struct change, i);

		if (!change->name ||
		    !count_row(&count, MAX(change->total[BEFORE], change->total[AFTER])))
			continue;
		g_string_append_printf(out,
				       "%+6.1f%% %6.1f%% %6.1f%%   %+6.1f%% %6.1f%% %6.1f%%  %s\n",
				       difference(change->self), change->self[BEFORE],
				       change->self[AFTER], difference(change->total),
				       change->total[BEFORE], change->total[AFTER], change->name);
	}
	note_rows_left_out(&count, out);
}

void diff_view(const struct profile *profile, const struct render_options *options, GString *out)
{
	struct call_tree tree =
		comparison_of(options->before, profile, options->split | SPLIT_INLINED);

	if (options->narrowing_note)
		g_string_append_printf(out, "%s\n\n", options->narrowing_note);
	if (!profile_weighs_samples(options->before) || !profile_weighs_samples(profile)) {
		g_autofree char *before = total_weight(options->before);
		g_autofree char *after = total_weight(profile);

		g_string_append_printf(out, "Total: %s before, %s after\n\n", before, after);
	}
	if (options->callers)
		write_callers(&tree, options, out);
	else
		write_changes(&tree, profile, options, out);
	call_tree_clear(&tree);
}
