#include "user/profile/function_totals.h"

#define LOOKAHEAD 8

/* Without `rows_of_nodes`, each label is a row. */
static uint32_t row_of(const struct call_tree *tree, const uint32_t *rows_of_nodes, uint32_t node)
{
	return rows_of_nodes ? rows_of_nodes[node] : call_tree_node(tree, node)->label;
}

/*
 * Walks depth first. A row's total is the weight that is passed while it is open, so that recursion
 * counts once.
 */
static void accumulate(const struct call_tree *tree, const uint64_t *self,
		       const uint32_t *rows_of_nodes, GArray *rows)
{
	g_autofree struct family *families = call_tree_families(tree, self, NULL);
	struct function_total *totals = (struct function_total *)rows->data;
	uint32_t node = families[CALL_TREE_ROOT].first_callee;
	uint32_t last = intern_table_count(&tree->nodes) - 1;
	uint64_t passed = 0;

	while (node != CALL_TREE_ROOT) {
		uint32_t row = row_of(tree, rows_of_nodes, node);
		uint32_t next = families[node].first_callee;

		/* Callees mostly follow their callers. */
		__builtin_prefetch(
			&totals[row_of(tree, rows_of_nodes, MIN(node + LOOKAHEAD, last))]);
		totals[row].self += self[node];
		totals[row].total -= totals[row].open++ ? 0 : passed;
		passed += self[node];
		for (; !next && node != CALL_TREE_ROOT; node = call_tree_node(tree, node)->caller) {
			row = row_of(tree, rows_of_nodes, node);
			totals[row].total += --totals[row].open ? 0 : passed;
			next = families[node].next_sibling;
		}
		node = next;
	}
}

int compare_heaviest_function_first(const void *left, const void *right)
{
	const struct function_total *first = left;
	const struct function_total *second = right;
	int order = compare_leading_u64(&second->self, &first->self);

	return order ? order : compare_leading_u64(&second->total, &first->total);
}

static GArray *ranked(const struct call_tree *tree, const uint64_t *self,
		      const uint32_t *rows_of_nodes, GArray *rows)
{
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function_total));

	accumulate(tree, self, rows_of_nodes, rows);
	/* Going backward puts the callee first among functions of equal weight. */
	for (guint i = rows->len; i-- > 0;) {
		struct function_total row = g_array_index(rows, struct function_total, i);

		if (row.total && !call_tree_label(tree, row.label)->is_process)
			g_array_append_val(functions, row);
	}
	g_array_sort(functions, compare_heaviest_function_first);
	return functions;
}

GArray *function_totals_by_row(const struct call_tree *tree, const struct node_weights *weights,
			       const uint32_t *labels_of_nodes)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct function_total));

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++)
		g_array_append_val(rows, ((struct function_total){ .label = i }));
	return ranked(tree, weights->self, labels_of_nodes, rows);
}

GArray *function_totals_of(const struct call_tree *tree, const struct node_weights *weights)
{
	return function_totals_by_row(tree, weights, NULL);
}

GArray *function_totals_by_owner(const struct call_tree *tree, const struct node_weights *weights)
{
	g_autofree uint32_t *rows_of_nodes = g_new0(uint32_t, intern_table_count(&tree->nodes));
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct function_total));
	struct intern_table keys;

	intern_table_init(&keys, sizeof(uint32_t[2]), sizeof(uint32_t[2]));
	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++) {
		const struct call_node *node = call_tree_node(tree, i);
		struct function_total row = { .label = node->label, .owner = node->label };

		if (node->caller != CALL_TREE_ROOT)
			row.owner = g_array_index(rows, struct function_total,
						  rows_of_nodes[node->caller])
					    .owner;
		rows_of_nodes[i] = intern_table_add(&keys, (uint32_t[]){ row.label, row.owner });
		if (rows_of_nodes[i] == rows->len)
			g_array_append_val(rows, row);
	}
	intern_table_clear(&keys);
	return ranked(tree, weights->self, rows_of_nodes, rows);
}
