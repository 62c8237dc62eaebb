/* A file in which a JIT describes its code, read as it grows. */
#pragma once

#include "resolve/jit/table_reader.h"

#define CODE_TABLE_MAX_BYTES (64 * GIB)
#define CODE_TABLE_MAX_LINE (16 * MIB)

struct code_table;

/* Takes over fd, a regular file. Nothing is read yet. */
struct code_table *code_table_new(int fd, enum table_format format);
void code_table_free(struct code_table *table);
int code_table_fd(const struct code_table *table);
const struct table_status *code_table_status(const struct code_table *table);

/* What the writer's time namespace adds to its clock, if that is not the reader's namespace. */
void code_table_set_clock_offset(struct code_table *table, uint64_t offset);

/* Leaves out the file's first `length` bytes, until it is rewritten. */
void code_table_skip_contents(struct code_table *table, uint64_t length);

/*
 * Reads up to about `budget` new bytes, from the start if the file was rewritten. This frees the
 * jit_codes handed out so far if the generation changes.
 */
void code_table_refresh(struct code_table *table, uint64_t budget);

/* Takes a last line that has no line end. Nobody may be writing to the file. */
void code_table_take_unfinished_line(struct code_table *table);

/* See code_index_find. *code is set for CODE_MATCH_EARLIER and CODE_MATCH_LATER. */
enum code_match code_table_find(struct code_table *table, uint64_t address, uint64_t earliest,
				uint64_t latest, struct jit_code **code);

bool code_table_has_several_names(struct code_table *table, uint64_t address);

/* Frees the jit_codes handed out so far, if there are many. */
void code_table_trim_cache(struct code_table *table);

/* See code_index_forget. This may free the jit_codes handed out so far. */
void code_table_forget(struct code_table *table, uint64_t horizon);
