/*
 * V8's sampler holds each object by a weak handle, and a snapshot lists those handles. It does not
 * tell which is whose, so objects are matched with samples by their sizes.
 */
#include "user/runtime/v8/inspector/survivors.h"

#include "user/runtime/v8/inspector/root_paths.h"

#define UNKNOWN_CLASS_NAME "[unknown class]"
#define MAX_HANDLES 262144
#define MAX_GROUPS_BY_COUNT 1024

/* Weakly held objects with one size, one class and one path. */
struct group {
	uint64_t size;
	const char *class;
	uint32_t reference;
	uint32_t count;
};

/* The samples of one size that have no object yet. */
struct pool {
	uint64_t size;
	const struct survivor *next;
	size_t count;
	bool has_many_stacks;
	bool is_mixed; /* which of its samples are left is not known */
};

static bool is_engines_own(const struct heap_graph *graph, const struct graph_node *node)
{
	static const char *const names[] = { "system / NativeContext",
					     "system / SourceTextModule\"",
					     "system / SyntheticModule" };

	for (size_t i = 0; node->type == NODE_HIDDEN && i < G_N_ELEMENTS(names); i++) {
		if (heap_graph_string_starts(graph, node->name, names[i]))
			return true;
	}
	return false;
}

/* Node holds the objects that its C++ code knows by weak handles too. */
static bool *find_nodes_own(const struct heap_graph *graph)
{
	bool *is_own = g_new0(bool, graph->node_count);

	for (uint32_t node = 0; node < graph->node_count; node++) {
		const struct graph_node *holder = &graph->nodes[node];
		bool is_native = (holder->type == NODE_NATIVE || holder->type == NODE_SYNTHETIC) &&
				 heap_graph_string_starts(graph, holder->name, "Node / ");

		is_own[node] |= is_native || is_engines_own(graph, holder);
		for (uint32_t i = holder->first_edge; is_native && i < holder[1].first_edge; i++)
			is_own[graph->edges[i].to] = true;
	}
	return is_own;
}

static GArray *list_weakly_held(const struct heap_graph *graph)
{
	g_autofree bool *is_excluded = find_nodes_own(graph);
	GArray *nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
	     node++) {
		if (node->type != NODE_SYNTHETIC ||
		    !heap_graph_string_starts(graph, node->name, "(Global handles)"))
			continue;
		for (uint32_t i = node->first_edge; i < node[1].first_edge; i++) {
			uint32_t to = graph->edges[i].to;

			if (graph->edges[i].type == EDGE_WEAK && !is_excluded[to])
				g_array_append_val(nodes, to);
			is_excluded[to] |= graph->edges[i].type == EDGE_WEAK;
		}
	}
	return nodes;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *first = left;
	const struct group *second = right;

	if (first->size != second->size)
		return first->size < second->size ? -1 : 1;
	if (first->reference != second->reference)
		return first->reference < second->reference ? -1 : 1;
	return strcmp(first->class, second->class);
}

static int compare_counts_falling(const void *left, const void *right)
{
	const struct group *first = left;
	const struct group *second = right;

	return (first->count < second->count) - (first->count > second->count);
}

/* The groups come by size. */
static GArray *group_nodes(struct profile *profile, const struct heap_graph *graph,
			   const GArray *nodes)
{
	g_autoptr(root_paths_t) paths = root_paths_new(graph);
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));
	guint kept = 0;

	for (guint i = 0; i < MIN(nodes->len, MAX_HANDLES); i++) {
		uint32_t node = g_array_index(nodes, uint32_t, i);
		g_autofree char *class = node_class(graph, node);
		struct group group = { .size = graph->nodes[node].size,
				       .class = profile_string(profile, class),
				       .reference = root_paths_add(paths, profile, node),
				       .count = 1 };

		g_array_append_val(groups, group);
	}
	g_array_sort(groups, compare_groups);

	struct group *all = (struct group *)groups->data;

	for (guint i = 0; i < groups->len; i++) {
		if (kept && !compare_groups(&all[kept - 1], &all[i]))
			all[kept - 1].count++;
		else
			all[kept++] = all[i];
	}
	return g_array_set_size(groups, kept);
}

static GArray *pool_survivors(GArray *survivors)
{
	GArray *pools = g_array_new(FALSE, FALSE, sizeof(struct pool));
	struct pool *pool = NULL;

	g_array_sort(survivors, compare_leading_u64);
	for (guint i = 0; i < survivors->len; i++) {
		const struct survivor *survivor = &g_array_index(survivors, struct survivor, i);
		struct pool first = { .size = survivor->size, .next = survivor };

		if (!pool || pool->size != survivor->size) {
			g_array_append_val(pools, first);
			pool = &g_array_index(pools, struct pool, pools->len - 1);
		}
		pool->count++;
		pool->has_many_stacks |= survivor->sample != pool->next->sample;
	}
	return pools;
}

static void take_from(struct profile *profile, struct pool *pool, struct group *group,
		      bool knows_samples)
{
	for (; pool->count && group->count; pool->count--, group->count--, pool->next++)
		retainers_add(profile,
			      (struct retainer){
				      .reference = group->reference,
				      .sample = knows_samples ? pool->next->sample : ANY_SAMPLE,
				      .class = group->class,
				      .objects = pool->next->objects,
				      .bytes = pool->next->bytes,
			      });
}

/* Where one size has just as many objects as samples, they are the same. */
static void match_by_size(struct profile *profile, struct pool *pool, GArray *groups)
{
	struct group *all = (struct group *)groups->data;
	size_t first = count_at_or_below(all, groups->len, sizeof(*all), pool->size - 1);
	size_t end = count_at_or_below(all, groups->len, sizeof(*all), pool->size);
	size_t found = 0;

	for (size_t i = first; i < end; i++)
		found += all[i].count;
	if (found != pool->count)
		return;
	for (size_t i = first; i < end; i++)
		take_from(profile, pool, &all[i], end == first + 1 || !pool->has_many_stacks);
}

/* The first of some objects that were allocated together is smaller than their sample. */
static void match_by_count(struct profile *profile, GArray *pools, struct group *group)
{
	struct pool *all = (struct pool *)pools->data;
	size_t first = count_at_or_below(all, pools->len, sizeof(*all), MAX(group->size, 1) - 1);
	size_t fitting = 0;

	for (size_t i = pools->len, smallest = first; i-- > smallest;) {
		if (all[i].count >= group->count) {
			first = i;
			fitting++;
		}
	}
	for (size_t i = first; i < pools->len && group->count; i++) {
		take_from(profile, &all[i], group, fitting == 1 && !all[i].has_many_stacks);
		all[i].is_mixed = true;
	}
}

void survivors_add_retainers(struct profile *profile, const struct heap_graph *graph,
			     GArray *survivors, size_t sampled_count)
{
	g_autoptr(GArray) nodes = list_weakly_held(graph);
	g_autoptr(GArray) groups = group_nodes(profile, graph, nodes);
	g_autoptr(GArray) pools = pool_survivors(survivors);
	/* So many objects in any other group may be held weakly by something else, such as an
	 * addon. */
	size_t strangers = nodes->len - MIN(nodes->len, sampled_count);

	for (guint i = 0; i < pools->len; i++)
		match_by_size(profile, &g_array_index(pools, struct pool, i), groups);
	g_array_sort(groups, compare_counts_falling);
	for (guint i = 0; i < MIN(groups->len, MAX_GROUPS_BY_COUNT); i++) {
		struct group *group = &g_array_index(groups, struct group, i);

		if (group->count <= strangers)
			break;
		group->count -= (uint32_t)strangers;
		match_by_count(profile, pools, group);
	}
	for (guint i = 0; i < pools->len; i++) {
		struct pool *pool = &g_array_index(pools, struct pool, i);
		struct group unknown = { .class = UNKNOWN_CLASS_NAME, .count = UINT32_MAX };

		take_from(profile, pool, &unknown, !pool->is_mixed || !pool->has_many_stacks);
	}
}
