/*
 * The functions that interpreters run. A process's table finds them by an identity that the runtime
 * makes from what was copied at the sample. Equal functions are one object for all processes, so a
 * pool of workers takes little more memory than one worker.
 */
#pragma once

#include "user/unwind/frame.h"

struct interpreted_function;
struct function_table;

/* The code from this offset on, in the runtime's own unit, is of this line. 0 is for no line. */
struct line_start {
	uint32_t offset;
	uint32_t line;
};

struct function_facts {
	const char *name; /* as it is shown */
	const char *file; /* or NULL */
	uint32_t start_line;
	const struct line_start *lines; /* by offset */
	size_t line_count;
};

struct function_table *function_table_new(void);
void function_table_free(struct function_table *table);

/* These two free functions and their sites, so call them only between samples. */
void function_table_clear(struct function_table *table);
void function_table_trim(struct function_table *table);

/* The identity is a hash of all that tells the function from a later one at the same address. */
struct interpreted_function *function_table_find(struct function_table *table, uint64_t identity);

/* Copies the facts. The identity must not be in the table yet. */
struct interpreted_function *function_table_add(struct function_table *table, uint64_t identity,
						const struct function_facts *facts);

/* Returns 0 if the function has no line for the offset. */
uint32_t function_line_at(const struct interpreted_function *function, uint64_t offset);

/* Returns what names a frame of the function. The line may be 0. */
const struct inline_chain *function_site(struct interpreted_function *function,
					 const struct tier *tier, uint32_t line);

/* Gives a leaf the place of the native one that it has replaced, so that --asm can show the code.
 */
void function_table_keep_code(struct function_table *table, const struct frame *listed,
			      struct frame *leaf);

/* Returns a site that has only a name, as a marker has. The name must be a constant. */
const struct inline_chain *marker_site(const struct tier *tier, const char *name);
