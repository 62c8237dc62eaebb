#include "user/format/text/callers.h"

#include "user/format/text/rows.h"
#include "user/profile/function_totals.h"
#include "user/profile/matching.h"
#include "user/profile/summary.h"

enum relation {
	MATCH,
	CALLER,
	CALLEE,
	RELATIONS,
};

struct related {
	double rank;
	double shares[SIDES];
	const char *name;
};

struct callers {
	const struct call_tree *tree;
	bool *matches; /* by label */
	bool compares;
};

/* Gives the label of the row that the node counts for; that of the root for none. */
static uint32_t row_of_node(const struct callers *callers, uint32_t node, enum relation relation)
{
	const struct call_node *callee = call_tree_node(callers->tree, node);
	uint32_t caller = call_tree_node(callers->tree, callee->caller)->label;
	bool is_match = callers->matches[callee->label];

	if (relation == CALLER && is_match && !callers->matches[caller])
		return caller;
	if (relation == CALLEE ? !is_match && callers->matches[caller]
			       : relation == MATCH && is_match)
		return callee->label;
	return call_tree_node(callers->tree, CALL_TREE_ROOT)->label;
}

/* The row after those of the labels has the weight of the matches themselves. */
static void note_shares(const struct callers *callers, const uint32_t *rows_of_nodes,
			enum side side, enum relation relation, GArray *rows)
{
	const struct call_tree *tree = callers->tree;
	const struct node_weights *weights = side == BEFORE ? &tree->before : &tree->weights;
	g_autoptr(GArray) totals = function_totals_by_row(tree, weights, rows_of_nodes);
	struct related *own = &g_array_index(rows, struct related, rows->len - 1);

	for (guint i = 0; i < totals->len; i++) {
		const struct function_total *total =
			&g_array_index(totals, struct function_total, i);
		struct related *row = &g_array_index(rows, struct related, total->label);

		row->shares[side] = percent(total->total, weights->total);
		row->name = call_tree_label(tree, total->label)->text;
	}
	for (uint32_t i = 0; relation == CALLEE && i < intern_table_count(&tree->nodes); i++) {
		if (!weights->self[i] || !callers->matches[call_tree_node(tree, i)->label])
			continue;
		own->shares[side] += percent(weights->self[i], weights->total);
		own->name = "[self]";
	}
}

static int compare_highest_rank_first(const void *left, const void *right)
{
	double first = ((const struct related *)left)->rank;
	double second = ((const struct related *)right)->rank;

	return (first < second) - (first > second);
}

static GArray *rows_of(const struct callers *callers, enum relation relation)
{
	const struct call_tree *tree = callers->tree;
	g_autofree uint32_t *rows_of_nodes = g_new0(uint32_t, intern_table_count(&tree->nodes));
	g_autoptr(GArray) all = g_array_new(FALSE, TRUE, sizeof(struct related));
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct related));

	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++)
		rows_of_nodes[i] = row_of_node(callers, i, relation);
	g_array_set_size(all, intern_table_count(&tree->labels) + 1);
	note_shares(callers, rows_of_nodes, AFTER, relation, all);
	if (callers->compares)
		note_shares(callers, rows_of_nodes, BEFORE, relation, all);
	for (guint i = 0; i < all->len; i++) {
		struct related row = g_array_index(all, struct related, i);

		row.rank = ABS(row.shares[AFTER] - row.shares[BEFORE]);
		if (row.name)
			g_array_append_val(rows, row);
	}
	g_array_sort(rows, compare_highest_rank_first);
	return rows;
}

static void write_rows(const struct callers *callers, const GArray *rows, const char *heading,
		       size_t limit, GString *out)
{
	struct row_count count = { .limit = limit };

	g_string_append_printf(out, "%s  %s\n",
			       callers->compares ? " Change  Before   After" : "  Total", heading);
	for (guint i = 0; i < rows->len; i++) {
		const struct related *row = &g_array_index(rows, struct related, i);
		const double *shares = row->shares;

		if (!count_row(&count, MAX(shares[BEFORE], shares[AFTER])))
			continue;
		if (callers->compares)
			g_string_append_printf(out, "%+6.1f%% %6.1f%% ",
					       shares[AFTER] - shares[BEFORE], shares[BEFORE]);
		g_string_append_printf(out, "%6.1f%%  %s\n", shares[AFTER], row->name);
	}
	note_rows_left_out(&count, out);
	g_string_append(out, rows->len ? "" : "   none\n");
}

void write_callers(const struct call_tree *tree, const struct render_options *options, GString *out)
{
	static const char *const headings[RELATIONS] = { "Function", "Called by", "Calls" };
	g_autofree bool *matches = g_new0(bool, intern_table_count(&tree->labels));
	struct callers callers = { .tree = tree,
				   .matches = matches,
				   .compares = tree->before.self };

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++) {
		const struct call_label *label = call_tree_label(tree, i);

		/* A kernel function that was marked as such also goes by its plain name. */
		matches[i] =
			!label->is_process &&
			(pattern_matches(options->callers, label->text) ||
			 (label->function && pattern_matches(options->callers, label->function)));
	}
	for (enum relation relation = MATCH; relation < RELATIONS; relation++) {
		g_autoptr(GArray) rows = rows_of(&callers, relation);

		if (relation == MATCH && !rows->len) {
			g_string_append(out, "No function matches --callers.\n");
			return;
		}
		g_string_append(out, relation == MATCH ? "" : "\n");
		write_rows(&callers, rows, headings[relation], options->max_rows / 2, out);
	}
}
