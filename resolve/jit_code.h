/* All that a JIT table says about one piece of code. */
#pragma once

#include "resolve/base.h"

struct jit_line {
	uint64_t offset;
	const char *file;
	uint32_t line;
};

struct jit_code {
	uint64_t id;
	uint64_t start;
	uint64_t size;
	char *name;
	char *graph;		 /* ORC tables only */
	GBytes *bytes;		 /* the rest is from jitdumps only, and may be NULL */
	GBytes *eh_frame;	 /* as if it followed the code, at the next multiple of 8 */
	GArray *lines;		 /* of jit_line, by offset */
	GStringChunk *files;	 /* holds the lines' file names */
	const struct tier *tier; /* NULL until jit_name_tier is asked */
};

void jit_code_free(struct jit_code *code);

/* NULL if the table gave no line for this offset. */
const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t offset);
