/* All that a JIT table says about one piece of code. */
#pragma once

#include "resolve/base/base.h"

struct jit_line {
	uint64_t offset;
	const char *file;
	uint32_t line;
};

struct jit_name {
	char *function; /* the same in every tier */
	char *file;	/* or NULL */
	uint32_t line;	/* or 0 */
	const struct tier *tier;
};

struct jit_code {
	uint64_t id;
	uint64_t start;
	uint64_t size;
	uint64_t order; /* in a perf map, where its line ends */
	char *name;
	char *graph;	       /* ORC tables only */
	GBytes *bytes;	       /* the rest is from jitdumps only, and may be NULL */
	GBytes *eh_frame;      /* as if it followed the code, at the next multiple of 8 */
	GArray *lines;	       /* of jit_line, by offset */
	GStringChunk *files;   /* holds the lines' file names */
	struct jit_name parts; /* empty until jit_name_of is asked */
};

void jit_name_clear(struct jit_name *name);
void jit_code_free(struct jit_code *code);

/* Returns NULL if the table gave no line for this offset. */
const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t offset);
