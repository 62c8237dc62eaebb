/* Tells what Maglev has inlined, from the places at which its code can deoptimise. */
#pragma once

#include "user/runtime/v8/code_object.h"
#include "user/runtime/v8/translations.h"

/* These are offsets + 1, since a function's entry is at -1. */
struct bytecode_range {
	uint32_t first;
	uint32_t end; /* 0 if nothing is known */
};

/* This tells what Maglev has inlined at a pc, for the V8 in which it records no positions. */
struct inlining_chain {
	uint32_t literals[MAX_INLINING_DEPTH]; /* of the functions, the outermost first */
	/* The bytecode that each is running is at one of these offsets, or between them. */
	struct bytecode_range bytecodes[MAX_INLINING_DEPTH];
	size_t depth;
	bool is_open; /* the pc may be in something that was inlined into the last of them */
};

typedef struct inlining_map inlining_map;

/* `data` is the code's deoptimisation data. Returns NULL if the code cannot be understood. */
struct inlining_map *inlining_map_read(const struct v8_heap *heap, const struct v8_code *code,
				       uint64_t data);
void inlining_map_free(struct inlining_map *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inlining_map, inlining_map_free)
size_t inlining_map_size(const struct inlining_map *map);

/* The chain is open and empty if nothing can be told, as when the map is NULL. */
struct inlining_chain inlining_map_chain(const struct inlining_map *map, uint64_t code_offset);
