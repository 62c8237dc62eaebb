/* Finds the objects in a copy of a target's heap, which may start in the middle of one. */
#pragma once

#include "user/runtime/allocations.h"

struct object_walker {
	const struct allocation_ops *ops;
	void *runtime;	     /* its state */
	uint64_t time;	     /* of the copy */
	GHashTable *classes; /* by address; NULL until there is one */
};

struct heap_copy {
	struct bytes bytes;
	uint64_t size;	 /* an object counts if it starts before this */
	uint64_t extent; /* every object ends by this */
	bool starts_with_object;
};

/* The name lasts until the next walk. */
typedef void object_visitor(const char *class, uint64_t size, void *context);

void object_walk(struct object_walker *walker, const struct heap_copy *copy, object_visitor *visit,
		 void *context);
void object_walker_clear(struct object_walker *walker);
