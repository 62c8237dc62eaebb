/* Puts symbols into a text, from any source of names. */
#pragma once

#include "resolve/jit/code_table.h"
#include "resolve/library/jitresolve.h"

struct rewriter {
	bool (*resolve)(void *source, uint64_t address, struct jitresolve_symbol *symbol);
	void *source;
	jitresolve_finder *finder;
	jitresolve_writer *writer;
	void *context;
};

/* See jitresolve_rewrite. */
bool rewrite_text(const struct rewriter *rewriter, const char *text, size_t size);

/* "name", or for an ORC symbol "name + DELTA (graph)". Safe to print. */
char *symbol_text(const struct jitresolve_symbol *symbol);

/* Returns the newest entry of a table that covers the address. */
bool symbol_in_table(struct code_table *table, uint64_t address, struct jitresolve_symbol *symbol);

/* Valid until the table is next refreshed. */
struct code_table *entries_of_table(struct jitresolve_table *table);
