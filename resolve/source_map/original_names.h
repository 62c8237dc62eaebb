/* A map tells where a function came from, but not what it was called. */
#pragma once

#include "resolve/source_map/source_map.h"

struct original_name {
	char *name; /* empty for an anonymous function, and NULL for one that a tool has added */
	/* The map has the start of a function here, as the right map nearly always does. */
	bool fits;
};

/*
 * Takes the place of a function's parameters, which must have a source, and its name in the
 * generated code. That name is kept unless the source's text or the map's names tell another.
 */
struct original_name original_name_at(const struct source_map *map, uint64_t place,
				      const char *generated_name);
