#include "user/profile/function_totals.h"

struct family {
	uint32_t first_callee;
	uint32_t next_sibling;
};

static struct family *link_families(const struct call_tree *tree)
{
	struct family *families = g_new0(struct family, intern_table_count(&tree->nodes));

	for (uint32_t i = CALL_TREE_ROOT + 1; i < intern_table_count(&tree->nodes); i++) {
		struct family *callers = &families[call_tree_node(tree, i)->caller];

		families[i].next_sibling = callers->first_callee;
		callers->first_callee = i;
	}
	return families;
}

/* Walks depth first, and counts how often each row is open so that recursion counts once. */
static void accumulate(const struct call_tree *tree, const uint32_t *rows_of_nodes, GArray *rows)
{
	g_autofree uint32_t *open = g_new0(uint32_t, rows->len);
	g_autofree struct family *families = link_families(tree);
	uint32_t number = families[CALL_TREE_ROOT].first_callee;

	while (number != CALL_TREE_ROOT) {
		const struct call_node *node = call_tree_node(tree, number);
		struct function_total *row =
			&g_array_index(rows, struct function_total, rows_of_nodes[number]);
		uint32_t next = families[number].first_callee;

		row->self += node->self;
		row->total += open[rows_of_nodes[number]]++ ? 0 : node->total;
		for (; !next && number != CALL_TREE_ROOT;
		     number = call_tree_node(tree, number)->caller) {
			open[rows_of_nodes[number]]--;
			next = families[number].next_sibling;
		}
		number = next;
	}
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct function_total *first = left;
	const struct function_total *second = right;
	int order = compare_leading_u64(&second->self, &first->self);

	return order ? order : compare_leading_u64(&second->total, &first->total);
}

static GArray *ranked(const struct call_tree *tree, const uint32_t *rows_of_nodes, GArray *rows)
{
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function_total));

	accumulate(tree, rows_of_nodes, rows);
	/* Going backward puts the callee first among functions of equal weight. */
	for (guint i = rows->len; i-- > 0;) {
		struct function_total row = g_array_index(rows, struct function_total, i);

		if (row.total && !call_tree_label(tree, row.label)->is_process)
			g_array_append_val(functions, row);
	}
	g_array_sort(functions, compare_heaviest_first);
	return functions;
}

GArray *function_totals_of(const struct call_tree *tree)
{
	g_autofree uint32_t *rows_of_nodes = g_new(uint32_t, intern_table_count(&tree->nodes));
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct function_total));

	for (uint32_t i = 0; i < intern_table_count(&tree->labels); i++)
		g_array_append_val(rows, ((struct function_total){ .label = i }));
	for (uint32_t i = 0; i < intern_table_count(&tree->nodes); i++)
		rows_of_nodes[i] = call_tree_node(tree, i)->label;
	return ranked(tree, rows_of_nodes, rows);
}

GArray *function_totals_by_owner(const struct call_tree *tree)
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
	return ranked(tree, rows_of_nodes, rows);
}
