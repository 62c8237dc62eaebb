/*
 * V8's sampler holds each object by a weak handle, and a snapshot lists those handles. It does not
 * tell which is whose, so objects are matched with samples by their sizes.
 */
#include "user/runtime/v8/inspector/survivors.h"

#include "user/runtime/v8/inspector/root_paths.h"

#define UNKNOWN_CLASS_NAME "[unknown class]"
#define MAX_HANDLES 262144

/* Weakly held objects with one path and one class, whose samples would have one size. */
struct group {
	uint64_t size;
	const char *class;
	uint32_t reference;
	uint32_t count;
};

/* Node holds the objects that its C++ code knows by weak handles too. */
static bool *find_nodes_own(const struct heap_graph *graph)
{
	bool *is_own = g_new0(bool, graph->node_count);

	for (uint32_t node = 0; node < graph->node_count; node++) {
		const struct graph_node *holder = &graph->nodes[node];
		bool is_native = (holder->type == NODE_NATIVE || holder->type == NODE_SYNTHETIC) &&
				 heap_graph_string_starts(graph, holder->name, "Node / ");

		is_own[node] |= is_native || (holder->type == NODE_HIDDEN &&
					      heap_graph_string_starts(graph, holder->name,
								       "system / NativeContext"));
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

static void join_equal(GArray *groups)
{
	struct group *all = (struct group *)groups->data;
	guint kept = 0;

	g_array_sort(groups, compare_groups);
	for (guint i = 0; i < groups->len; i++) {
		if (kept && !compare_groups(&all[kept - 1], &all[i]))
			all[kept - 1].count++;
		else
			all[kept++] = all[i];
	}
	g_array_set_size(groups, kept);
}

/* An object belongs to the smallest samples that have room for it. */
static GArray *group_nodes(struct profile *profile, const struct heap_graph *graph,
			   const GArray *nodes, const GArray *survivors)
{
	g_autoptr(root_paths_t) paths = root_paths_new(graph);
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct group));

	for (guint i = 0; i < MIN(nodes->len, MAX_HANDLES); i++) {
		uint32_t node = g_array_index(nodes, uint32_t, i);
		size_t smaller =
			count_at_or_below(survivors->data, survivors->len, sizeof(struct survivor),
					  MAX(graph->nodes[node].size, 1) - 1);

		if (smaller == survivors->len)
			continue;

		g_autofree char *class = node_class(graph, node);
		struct group group = {
			.size = g_array_index(survivors, struct survivor, smaller).size,
			.class = profile_string(profile, class),
			.reference = root_paths_add(paths, profile, node),
			.count = 1,
		};

		g_array_append_val(groups, group);
	}
	join_equal(groups);
	return groups;
}

static void retain(struct profile *profile, const struct group *group,
		   const struct survivor *survivor, bool knows_sample)
{
	retainers_add(profile, (struct retainer){
				       .reference = group ? group->reference : NO_REFERENCE,
				       .sample = knows_sample ? survivor->sample : ANY_SAMPLE,
				       .class = group ? group->class : UNKNOWN_CLASS_NAME,
				       .objects = survivor->objects,
				       .bytes = survivor->bytes,
			       });
}

/* All are of one size. Up to `strangers` objects in any group may be no samples at all. */
static void match(struct profile *profile, const struct survivor *survivors, size_t count,
		  const struct group *groups, size_t group_count, size_t strangers)
{
	bool has_one_sample = true;
	size_t found = 0;
	size_t next = 0;

	for (size_t i = 0; i < count; i++)
		has_one_sample &= survivors[i].sample == survivors->sample;
	for (size_t i = 0; i < group_count; i++)
		found += groups[i].count;

	bool knows_samples = has_one_sample || (group_count == 1 && found == count);

	/* The surplus may also be objects that were allocated together with others. */
	strangers = MAX(strangers, found - MIN(found, count));
	for (size_t i = 0; i < group_count; i++) {
		for (size_t j = strangers; j < groups[i].count; j++)
			retain(profile, &groups[i], &survivors[next++], knows_samples);
	}
	while (next < count)
		retain(profile, NULL, &survivors[next++], knows_samples || !group_count);
}

void survivors_add_retainers(struct profile *profile, const struct heap_graph *graph,
			     GArray *survivors, size_t sampled_count)
{
	g_array_sort(survivors, compare_leading_u64);

	g_autoptr(GArray) nodes = list_weakly_held(graph);
	g_autoptr(GArray) groups = group_nodes(profile, graph, nodes, survivors);
	const struct survivor *all = (const struct survivor *)survivors->data;
	size_t strangers = nodes->len - MIN(nodes->len, sampled_count);
	size_t group = 0;

	for (size_t first = 0; first < survivors->len;) {
		size_t end = count_at_or_below(all, survivors->len, sizeof(*all), all[first].size);
		size_t groups_end = count_at_or_below(groups->data, groups->len,
						      sizeof(struct group), all[first].size);

		match(profile, all + first, end - first,
		      groups_end ? &g_array_index(groups, struct group, group) : NULL,
		      groups_end - group, strangers);
		first = end;
		group = groups_end;
	}
}
