#include "user/runtime/v8/inspector/root_paths.h"

#define CONTEXT_NAME "system / Context"
#define CONSTANTS_NAME "(constant pool)"
#define ANY_KEY "[]"
#define SKIPPED_NAME "[more references]"
#define KEPT_DEPTH 64 /* nodes, at each end of a path */
#define MAX_FIELDS_OF_CLASS 64

/* A path takes an edge of a later rank only to what cannot be reached without one. */
enum rank {
	RANK_ORDINARY,
	RANK_SCOPE_ON_STACK,
	RANK_OBJECT_ON_STACK,
	RANK_ENGINE, /* as from compiled code or from the description of a class */
	RANK_COUNT,
};

struct arrival {
	uint32_t from;
	uint32_t edge;
	uint32_t depth;	 /* 0 until it is reached, and 1 at the root */
	uint32_t anchor; /* its ancestor at KEPT_DEPTH, if it is deeper */
};

struct root_paths {
	const struct heap_graph *graph;
	struct arrival *arrivals; /* by node */
	bool *is_in_code;	  /* by string */
};

struct crossing {
	uint32_t from;
	uint32_t edge;
};

static bool is_named(const struct heap_graph *graph, uint32_t node, enum node_type type,
		     const char *prefix)
{
	return graph->nodes[node].type == type &&
	       heap_graph_string_starts(graph, graph->nodes[node].name, prefix);
}

static enum rank rank_of(const struct heap_graph *graph, uint32_t from, uint32_t to)
{
	uint32_t type = graph->nodes[from].type;

	if (type == NODE_CODE || type == NODE_SHAPE ||
	    is_named(graph, from, NODE_HIDDEN, "system / Map"))
		return RANK_ENGINE;
	if (!is_named(graph, from, NODE_SYNTHETIC, "(Stack roots)") &&
	    !is_named(graph, from, NODE_SYNTHETIC, "(Handle scope)"))
		return RANK_ORDINARY;
	if (is_named(graph, to, NODE_OBJECT, CONTEXT_NAME))
		return RANK_SCOPE_ON_STACK;
	return graph->nodes[to].type == NODE_OBJECT ? RANK_OBJECT_ON_STACK : RANK_ENGINE;
}

static bool arrive(struct root_paths *paths, struct crossing crossing)
{
	const struct arrival *before = &paths->arrivals[crossing.from];
	struct arrival *arrival = &paths->arrivals[paths->graph->edges[crossing.edge].to];

	if (arrival->depth)
		return false;
	*arrival = (struct arrival){
		.from = crossing.from,
		.edge = crossing.edge,
		.depth = before->depth + 1,
		.anchor = before->depth > KEPT_DEPTH ? before->anchor : crossing.from,
	};
	return true;
}

/* A breadth-first search along the ordinary edges. The others are put off. */
static void search_from(struct root_paths *paths, uint32_t start, uint32_t *queue, GArray **put_off)
{
	const struct heap_graph *graph = paths->graph;
	size_t length = 1;

	queue[0] = start;
	for (size_t next = 0; next < length; next++) {
		const struct graph_node *node = &graph->nodes[queue[next]];

		for (uint32_t i = node->first_edge; i < node[1].first_edge; i++) {
			struct crossing crossing = { .from = queue[next], .edge = i };
			uint32_t to = graph->edges[i].to;

			if (graph->edges[i].type == EDGE_WEAK || paths->arrivals[to].depth)
				continue;

			enum rank rank = rank_of(graph, crossing.from, to);

			if (rank != RANK_ORDINARY)
				g_array_append_val(put_off[rank], crossing);
			else if (arrive(paths, crossing))
				queue[length++] = to;
		}
	}
}

static void search(struct root_paths *paths)
{
	g_autofree uint32_t *queue = g_new(uint32_t, paths->graph->node_count);
	GArray *put_off[RANK_COUNT];

	for (size_t rank = 0; rank < RANK_COUNT; rank++)
		put_off[rank] = g_array_new(FALSE, FALSE, sizeof(struct crossing));
	paths->arrivals[0].depth = 1;
	search_from(paths, 0, queue, put_off);
	for (size_t rank = 0; rank < RANK_COUNT; rank++) {
		for (guint i = 0; i < put_off[rank]->len; i++) {
			struct crossing crossing = g_array_index(put_off[rank], struct crossing, i);

			if (arrive(paths, crossing))
				search_from(paths, paths->graph->edges[crossing.edge].to, queue,
					    put_off);
		}
	}
	for (size_t rank = 0; rank < RANK_COUNT; rank++)
		g_array_unref(put_off[rank]);
}

static void find_names_in_code(struct root_paths *paths)
{
	const struct heap_graph *graph = paths->graph;

	for (uint32_t node = 0; node < graph->node_count; node++) {
		if (!is_named(graph, node, NODE_CODE, CONSTANTS_NAME) &&
		    !is_named(graph, node, NODE_ARRAY, CONSTANTS_NAME))
			continue;
		for (uint32_t i = graph->nodes[node].first_edge;
		     i < graph->nodes[node + 1].first_edge; i++) {
			const struct graph_node *constant = &graph->nodes[graph->edges[i].to];

			if (constant->type == NODE_STRING && constant->name < graph->strings->len)
				paths->is_in_code[constant->name] = true;
		}
	}
}

struct root_paths *root_paths_new(const struct heap_graph *graph)
{
	struct root_paths *paths = g_new(struct root_paths, 1);

	*paths = (struct root_paths){ .graph = graph,
				      .arrivals = g_new0(struct arrival, graph->node_count),
				      .is_in_code = g_new0(bool, graph->strings->len) };
	search(paths);
	find_names_in_code(paths);
	return paths;
}

void root_paths_free(struct root_paths *paths)
{
	g_free(paths->arrivals);
	g_free(paths->is_in_code);
	g_free(paths);
}

char *node_class(const struct heap_graph *graph, uint32_t node)
{
	static const char *const fixed[] = {
		[NODE_ARRAY] = "(elements)",	 [NODE_STRING] = "String",
		[NODE_CODE] = "(code)",		 [NODE_REGEXP] = "RegExp",
		[NODE_NUMBER] = "Number",	 [NODE_JOINED_STRING] = "String",
		[NODE_SLICED_STRING] = "String", [NODE_SYMBOL] = "Symbol",
		[NODE_BIGINT] = "BigInt",
	};
	uint32_t type = graph->nodes[node].type;

	if (type < G_N_ELEMENTS(fixed) && fixed[type])
		return g_strdup(fixed[type]);
	if (is_named(graph, node, NODE_OBJECT, CONTEXT_NAME))
		return g_strdup("(scope)");
	if (type != NODE_OBJECT && type != NODE_CLOSURE && type != NODE_NATIVE &&
	    type != NODE_SYNTHETIC)
		return g_strdup("(system)");

	g_autofree char *name = heap_graph_string(graph, graph->nodes[node].name);

	if (type == NODE_CLOSURE)
		return g_strconcat(*name ? name : "(anonymous)", "()", NULL);
	return g_strdup(*name ? name : "Object");
}

static bool is_identifier(const char *name)
{
	for (const char *c = name; *c; c++) {
		if (!g_ascii_isalnum(*c) && !strchr("_$#", *c) && (unsigned char)*c < 0x80)
			return false;
	}
	return *name && !g_ascii_isdigit(*name);
}

/* The keys of an object that serves as a table are the program's data, so they are left out. */
static bool is_field(const struct root_paths *paths, uint32_t node, uint32_t name)
{
	const struct heap_graph *graph = paths->graph;

	if (name < graph->strings->len && paths->is_in_code[name])
		return true;
	return !is_named(graph, node, NODE_OBJECT, "Object\"") &&
	       graph->nodes[node + 1].first_edge - graph->nodes[node].first_edge <=
		       MAX_FIELDS_OF_CLASS;
}

static char *field_name(const struct root_paths *paths, uint32_t node, uint32_t edge_number)
{
	const struct heap_graph *graph = paths->graph;
	const struct graph_edge *edge = &graph->edges[edge_number];

	if (graph->nodes[node].type == NODE_SYNTHETIC)
		return NULL;
	if (edge->type == EDGE_ELEMENT || edge->type == EDGE_HIDDEN ||
	    (edge->type == EDGE_PROPERTY && !is_field(paths, node, edge->name)))
		return g_strdup(ANY_KEY);

	g_autofree char *name = heap_graph_string(graph, edge->name);
	bool is_storage = edge->type == EDGE_INTERNAL && graph->nodes[edge->to].type == NODE_ARRAY;

	if (edge->type == EDGE_PROPERTY && g_str_has_prefix(name, "<symbol"))
		return g_strdup("[symbol]");
	return g_strdup(is_identifier(name) && !is_storage ? name : ANY_KEY);
}

/* V8's own storage stands between a Map and its values, and tells nothing. */
static bool is_shown(const struct heap_graph *graph, uint32_t node)
{
	uint32_t type = graph->nodes[node].type;

	return node && type != NODE_ARRAY && type != NODE_HIDDEN &&
	       !is_named(graph, node, NODE_SYNTHETIC, "(GC roots)");
}

/* Puts the steps of at most KEPT_DEPTH references before the others, and says where it stopped. */
static uint32_t walk_back(const struct root_paths *paths, struct profile *profile, uint32_t node,
			  uint32_t stop, GArray *steps)
{
	for (int i = 0; i < KEPT_DEPTH && node != stop; i++) {
		const struct arrival *arrival = &paths->arrivals[node];

		node = arrival->from;
		if (!is_shown(paths->graph, node))
			continue;

		g_autofree char *holder = node_class(paths->graph, node);
		g_autofree char *field = field_name(paths, node, arrival->edge);
		struct path_step step = { .holder = profile_string(profile, holder),
					  .field = profile_string(profile, field) };

		g_array_prepend_val(steps, step);
	}
	return node;
}

static bool has_step(const GArray *steps, const struct path_step *wanted)
{
	for (guint i = 0; i < steps->len; i++) {
		const struct path_step *step = &g_array_index(steps, struct path_step, i);

		if (step->holder == wanted->holder && step->field == wanted->field)
			return true;
	}
	return false;
}

/* A linked list can be millions of references long, so only the two ends of a path are walked. */
uint32_t root_paths_add(const struct root_paths *paths, struct profile *profile, uint32_t node)
{
	g_autoptr(GArray) head = g_array_new(FALSE, FALSE, sizeof(struct path_step));
	g_autoptr(GArray) tail = g_array_new(FALSE, FALSE, sizeof(struct path_step));
	const struct arrival *arrival = &paths->arrivals[node];
	struct path_step skipped = { .holder = SKIPPED_NAME };

	if (arrival->depth < 2)
		return NO_REFERENCE;

	bool is_cut = walk_back(paths, profile, node, arrival->anchor, tail) != arrival->anchor;

	walk_back(paths, profile, arrival->anchor, 0, head);
	if (is_cut && !(tail->len && has_step(head, &g_array_index(tail, struct path_step, 0))))
		g_array_append_val(head, skipped);
	g_array_append_vals(head, tail->data, tail->len);
	return retainers_add_path(profile, (const struct path_step *)head->data, head->len);
}
