/*
 * Walks the heap from its roots, in one pause, and notes for each object the holder that is nearest
 * to a root. An object's tag is the number of its node. The loaded classes have the first numbers.
 */
#pragma once

#include "user/runtime/hotspot/jvmti/survivors.h"

#define MAX_ROOT_METHODS 65536

/* How an object is held. */
struct edge {
	uint32_t class; /* the holder's, or 0 */
	uint32_t kind : 8;
	uint32_t index : 24; /* of the field, or in `methods` for a local variable */
};

struct node {
	uint32_t holder; /* 0 at a root */
	uint32_t depth;	 /* 0 until it is reached; always greater than the holder's */
	struct edge edge;
};

struct graph_class {
	bool is_leaf; /* an array of primitives */
	bool is_soft;
	uint32_t referent;   /* in a Reference, one more than that field's index */
	uint32_t discovered; /* the same for the field by which collectors chain them */
};

struct graph {
	struct jni *jni;
	const struct channel *channel; /* the pause ends if jitprof has gone */
	struct jvmti *jvmti;	       /* of its own, so that all tags go with it */
	struct handle **handles;       /* of the classes; the first is node 1 */
	struct graph_class *classes;
	uint32_t class_count;
	struct node *nodes;
	uint32_t node_count;
	uint32_t max_nodes;
	struct method_id **methods;
	uint32_t method_count;
	uint64_t visits;
	uint64_t deadline;
	enum walk_result result;
};

/*
 * Gives each survivor its node. The graph starts with its first two members, and must be cleared
 * even if the walk has failed.
 */
struct walk_message graph_walk(struct graph *graph, struct java_vm *vm, struct survivors *survivors,
			       uint64_t max_nodes);
void graph_clear(struct graph *graph);
