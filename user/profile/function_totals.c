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

/* Depth first, counting how often each label is open on the way down. */
static void accumulate(const struct call_tree *tree, struct function_total *totals)
{
	g_autofree uint32_t *open = g_new0(uint32_t, intern_table_count(&tree->labels));
	g_autofree struct family *families = link_families(tree);
	uint32_t number = families[CALL_TREE_ROOT].first_callee;

	while (number != CALL_TREE_ROOT) {
		const struct call_node *node = call_tree_node(tree, number);
		uint32_t next = families[number].first_callee;

		totals[node->label].self += node->self;
		totals[node->label].total += open[node->label]++ ? 0 : node->total;
		for (; !next && number != CALL_TREE_ROOT; number = node->caller) {
			node = call_tree_node(tree, number);
			open[node->label]--;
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

GArray *function_totals_of(const struct call_tree *tree)
{
	uint32_t count = intern_table_count(&tree->labels);
	g_autofree struct function_total *totals = g_new0(struct function_total, count);
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct function_total));

	accumulate(tree, totals);
	/* Backward, so that of functions with equal weights the callee comes first. */
	for (uint32_t label = count; label-- > 0;) {
		totals[label].label = label;
		if (totals[label].total && !call_tree_label(tree, label)->is_process)
			g_array_append_val(rows, totals[label]);
	}
	g_array_sort(rows, compare_heaviest_first);
	return rows;
}
