/* Names addresses in a running process, from its tables and from its ELF files. */
#pragma once

#include "resolve/library/jitresolve.h"
#include "user/process/process.h"

struct live_names;

/* Returns NULL if there is no such process, or if it may not be looked into. */
struct live_names *live_names_open(uint32_t pid, const char *const *map_variables);
void live_names_free(struct live_names *names);

void live_names_refresh(struct live_names *names);

/* The name is valid until the next call. *is_reused tells that a table has another one too. */
bool live_names_resolve(struct live_names *names, uint64_t address,
			struct jitresolve_symbol *symbol, bool *is_reused);

/* Returns sentences about tables that were ignored, or could not be used in full. */
const GPtrArray *live_names_warnings(struct live_names *names);
