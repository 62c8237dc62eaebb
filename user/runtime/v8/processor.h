/* What V8 needs from the folder of each processor. */
#pragma once

#include "user/runtime/v8/code_object.h"
#include "user/unwind/cursor.h"

#define MAX_INLINING_DEPTH 32

/* For this long after its start, code has the function that it is entering in a register. */
extern const uint64_t v8_prologue_size;
/* Sparkplug code calls a builtin to build its frame, at this offset at the latest. */
extern const uint64_t v8_sparkplug_call_offset;

/*
 * Tells that the frame pointer at the sampled pc, which is in a JavaScript function's code, is
 * that call's own. False only means that the code has to be read to know.
 */
bool v8_has_built_frame(const struct cursor *cursor);

/* Tells that the code at `start` begins by building a frame, and that the pc is past that. */
bool v8_is_past_frame_setup(const struct cursor *cursor, uint64_t start);

/* Returns the address of the variable that a function only loads and returns, or 0. */
uint64_t v8_variable_of_getter(const struct elf_file *file, uint64_t getter);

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
