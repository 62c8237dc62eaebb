/* The graph in one of V8's heap snapshots. Node 0 is the root. */
#pragma once

#include "resolve/base/base.h"

/* Both are in V8's order. */
enum node_type {
	NODE_HIDDEN,
	NODE_ARRAY, /* V8's own storage, and no JavaScript array */
	NODE_STRING,
	NODE_OBJECT,
	NODE_CODE,
	NODE_CLOSURE,
	NODE_REGEXP,
	NODE_NUMBER,
	NODE_NATIVE,
	NODE_SYNTHETIC,
	NODE_JOINED_STRING,
	NODE_SLICED_STRING,
	NODE_SYMBOL,
	NODE_BIGINT,
	NODE_SHAPE,
};

enum edge_type {
	EDGE_VARIABLE,
	EDGE_ELEMENT,
	EDGE_PROPERTY,
	EDGE_INTERNAL,
	EDGE_HIDDEN,
	EDGE_SHORTCUT,
	EDGE_WEAK,
};

struct graph_node {
	uint32_t type;
	uint32_t name; /* the number of a string; for a string, that is its contents */
	uint32_t size;
	uint32_t first_edge; /* the next node's ends them, and a spare node follows the last */
};

struct graph_edge {
	uint32_t type;
	uint32_t name; /* the number of a string, or else an index */
	uint32_t to;
};

struct heap_graph {
	struct graph_node *nodes;
	struct graph_edge *edges;
	uint32_t node_count;
	uint32_t edge_count;
	GPtrArray *strings; /* each points at a JSON string in the text */
};

/* The text must end with a NUL, and outlive the graph. Clear the graph also after a failure. */
bool heap_graph_parse(struct heap_graph *graph, const char *text, size_t size);
void heap_graph_clear(struct heap_graph *graph);

/* Both take any number. The first gives an empty string for one that is absent or very long. */
char *heap_graph_string(const struct heap_graph *graph, uint32_t number);
bool heap_graph_string_starts(const struct heap_graph *graph, uint32_t number, const char *prefix);

typedef struct heap_graph heap_graph_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(heap_graph_t, heap_graph_clear)
