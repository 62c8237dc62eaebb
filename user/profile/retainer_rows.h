/* The paths to the survivors as the rows of a tree, from the roots down, the heaviest first. */
#pragma once

#include "user/profile/heap_sites.h"

struct retainer_row {
	uint64_t bytes; /* of all that is under it */
	uint64_t objects;
	char *text;	 /* safe to print */
	uint32_t indent; /* how often the path has forked */
	bool continues;	 /* it is the only thing under the row before, and has the same numbers */
	bool is_object;	 /* it names the objects, and not a reference */
};

/* Branches under this percentage of all bytes are summed in a row. Free it with g_array_unref. */
GArray *retainer_rows_of(const struct profile *profile, const struct heap_sites *sites,
			 double least_share);

/* The bytes of all retainers. */
uint64_t retained_bytes(const struct heap *heap);
