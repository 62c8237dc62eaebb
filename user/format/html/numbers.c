#include "user/format/html/numbers.h"

#include "user/format/html/packing.h"
#include "user/profile/sample_times.h"
#include "user/profile/weights.h"

/* A label has few others under it, so their ranks are much smaller numbers than they are. */
struct callee_rank {
	uint32_t caller_label;
	uint32_t label;
	uint32_t rank; /* from 1, in the order in which they were first written */
};

struct node_writer {
	const struct call_tree *tree;
	struct intern_table ranks;
	uint32_t *callee_counts; /* by label */
	GString *returns;	 /* how far above the last node each node's caller is */
	GString *choices;	 /* each node's rank, or 0 if its label is the next new one */
	GString *new_labels;
};

static void write_node(struct node_writer *writer, uint32_t number, uint32_t returns)
{
	const struct call_node *node = call_tree_node(writer->tree, number);
	struct callee_rank key = { .caller_label =
					   call_tree_node(writer->tree, node->caller)->label,
				   .label = node->label };
	struct callee_rank *known =
		intern_table_at(&writer->ranks, intern_table_add(&writer->ranks, &key));

	append_varint(writer->returns, returns);
	append_varint(writer->choices, known->rank);
	if (known->rank)
		return;
	known->rank = ++writer->callee_counts[key.caller_label];
	append_varint(writer->new_labels, node->label);
}

static void move_column(GString *column, GString *out)
{
	g_string_append_len(out, column->str, (gssize)column->len);
	g_string_free(column, TRUE);
}

/* Gives the nodes' numbers in the order in which they were written, the root's first. */
static GArray *write_nodes(const struct call_tree *tree, GString *out)
{
	g_autofree struct family *families =
		call_tree_families(tree, tree->weights.self, tree->before.self);
	struct node_writer writer = {
		.tree = tree,
		.callee_counts = g_new0(uint32_t, intern_table_count(&tree->labels)),
		.returns = g_string_new(NULL),
		.choices = g_string_new(NULL),
		.new_labels = g_string_new(NULL),
	};
	GArray *order = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	uint32_t node = families[CALL_TREE_ROOT].first_callee;
	uint32_t returns = 0;

	intern_table_init(&writer.ranks, sizeof(struct callee_rank),
			  offsetof(struct callee_rank, rank));
	g_array_set_size(order, 1);
	while (node != CALL_TREE_ROOT) {
		uint32_t next = families[node].first_callee;

		write_node(&writer, node, returns);
		g_array_append_val(order, node);
		for (returns = 0; !next && node != CALL_TREE_ROOT; returns++) {
			next = families[node].next_sibling;
			node = call_tree_node(tree, node)->caller;
		}
		node = next;
	}
	append_varint(out, order->len);
	move_column(writer.returns, out);
	move_column(writer.choices, out);
	move_column(writer.new_labels, out);
	intern_table_clear(&writer.ranks);
	g_free(writer.callee_counts);
	return order;
}

/* Leaves are the nodes that samples end in. This gives each one's number among them, from 1. */
static uint32_t *write_leaves(const struct call_tree *tree, const struct leaf_notes *notes,
			      const GArray *order, GString *out)
{
	uint32_t *leaf_numbers = g_new0(uint32_t, intern_table_count(&tree->nodes));
	GString *steps = g_string_new(NULL);
	GString *weights = g_string_new(NULL);
	GString *markers = g_string_new(NULL);
	GString *idleness = g_string_new(NULL);
	uint32_t count = 0;
	guint last = 0;

	for (guint i = 1; i < order->len; i++) {
		uint32_t node = g_array_index(order, uint32_t, i);
		uint64_t before = tree->before.self ? tree->before.self[node] : 0;

		if (!tree->weights.self[node] && !before)
			continue;
		leaf_numbers[node] = ++count;
		append_varint(steps, i - last);
		append_varint(weights, tree->weights.self[node]);
		if (tree->before.self)
			append_varint(weights, before);
		append_varint(markers, notes->by_node[node].marker);
		append_varint(idleness, notes->by_node[node].is_idle);
		last = i;
	}
	append_varint(out, count);
	move_column(steps, out);
	move_column(weights, out);
	move_column(markers, out);
	move_column(idleness, out);
	return leaf_numbers;
}

uint64_t origin_of_times(const struct profile *profile)
{
	uint64_t origin = profile->started_at + (MICROSECOND - 1);

	origin -= origin % MICROSECOND;
	for (uint32_t i = 0; i < sample_times_count(profile); i++)
		origin = MIN(origin, sample_times_at(profile, i).time);
	return origin;
}

enum time_column {
	TIME_STEP,
	TIME_LEAF,
	TIME_SPAN,
	TIME_COUNT,
	TIME_WEIGHT,
	TIME_COLUMNS
};

static void write_times(const struct call_tree *tree, const struct profile *profile,
			const uint32_t *leaf_numbers, GString *out)
{
	g_autoptr(GArray) times = sample_times_in_order(profile);
	bool is_by_count = profile_weighs_samples(profile);
	uint64_t last = origin_of_times(profile);
	GString *columns[TIME_COLUMNS];
	uint32_t count = 0;

	for (size_t i = 0; i < TIME_COLUMNS; i++)
		columns[i] = g_string_new(NULL);
	for (guint i = 0; i < times->len; i++) {
		const struct timed_sample *timed = &g_array_index(times, struct timed_sample, i);
		uint32_t leaf = leaf_numbers[tree->weights.leaves[timed->number]];

		if (!leaf)
			continue;
		append_varint(columns[TIME_STEP], (timed->time - last) / MICROSECOND);
		append_varint(columns[TIME_LEAF], leaf - 1);
		append_varint(columns[TIME_SPAN], timed->span / MICROSECOND);
		append_varint(columns[TIME_COUNT], timed->sample.count);
		append_varint(columns[TIME_WEIGHT],
			      is_by_count ? timed->sample.count : timed->sample.value);
		last = timed->time;
		count++;
	}
	append_varint(out, count);
	for (size_t i = 0; i < TIME_COLUMNS; i++)
		move_column(columns[i], out);
}

void write_numbers(const struct call_tree *tree, const struct leaf_notes *notes,
		   const struct profile *timed_profile, GString *out)
{
	g_autoptr(GArray) order = write_nodes(tree, out);
	g_autofree uint32_t *leaf_numbers = write_leaves(tree, notes, order, out);

	if (timed_profile)
		write_times(tree, timed_profile, leaf_numbers, out);
	else
		append_varint(out, 0);
}
