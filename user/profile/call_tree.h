/*
 * A profile as people see it: a tree of frame labels, with inlined functions spelt out and with
 * locations merged unless --split keeps them apart. Each child of the root is a process.
 */
#pragma once

#include "resolve/base/printable.h"
#include "user/profile/profile.h"

#define CALL_TREE_ROOT 0

enum split {
	SPLIT_PID = 1 << 0,
	SPLIT_THREAD = 1 << 1,
	SPLIT_TIER = 1 << 2,
	SPLIT_LINE = 1 << 3,
	SPLIT_KIND = 1 << 4,
	SPLIT_STATE = 1 << 5,
	SPLIT_SERVICE = 1 << 6,
	SPLIT_CONTAINER = 1 << 7,
	SPLIT_DETAILS = 1 << 8, /* by what is in a label besides its text */
	SPLIT_INLINED = 1 << 9, /* [inlined] by its caller, for tables of functions */
	SPLIT_OWN = 1 << 10,	/* by only is_own and kind, of the details */
};

/* The keys that say whose a stack is, and do not divide its frames. */
#define SPLITS_OF_OWNERS (SPLIT_PID | SPLIT_THREAD | SPLIT_STATE | SPLIT_SERVICE | SPLIT_CONTAINER)

struct call_label {
	const char *text; /* safe to print */
	bool is_process;

	/* With SPLIT_DETAILS, a frame has these. Their strings are not yet safe to print. */
	bool is_inlined;
	bool is_own; /* see own_frames.h */
	enum module_kind kind;
	const struct tier *tier;
	const char *function;
	const char *file;
	uint32_t line;

	/* With SPLIT_DETAILS, a child of the root has these. */
	uint32_t pid;
	uint32_t tid;
	const char *process;
	const char *thread;
	const char *state;
};

struct call_node {
	uint32_t caller; /* always a lower number */
	uint32_t label;
};

/* One profile's weights, in weight_unit. */
struct node_weights {
	uint64_t *self;	  /* by node */
	uint32_t *leaves; /* the node of each of the profile's samples */
	uint64_t total;
};

struct call_tree {
	struct string_pool texts;
	struct intern_table labels;
	struct intern_table nodes;
	struct node_weights weights;
	struct node_weights before; /* `self` is NULL unless the tree is a comparison */
};

/* Each is a node's number, or CALL_TREE_ROOT if there is none. */
struct family {
	uint32_t first_callee;
	uint32_t next_sibling;
};

struct call_tree call_tree_of(const struct profile *profile, unsigned int split);

/* Puts two profiles into one tree, by their labels as they are. */
struct call_tree call_tree_of_both(const struct profile *before, const struct profile *after,
				   unsigned int split);
void call_tree_clear(struct call_tree *tree);

/* Gives the family of each node, without the branches that weigh nothing. `other_self` may be NULL.
 * The caller frees the result. */
struct family *call_tree_families(const struct call_tree *tree, const uint64_t *self,
				  const uint64_t *other_self);

static inline const struct call_node *call_tree_node(const struct call_tree *tree, uint32_t number)
{
	return (const struct call_node *)tree->nodes.elements + number;
}

static inline const struct call_label *call_tree_label(const struct call_tree *tree,
						       uint32_t number)
{
	return (const struct call_label *)tree->labels.elements + number;
}
