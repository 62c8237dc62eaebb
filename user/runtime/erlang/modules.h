/*
 * Finds the module that an address was in at a sample. A purged module's memory is soon reused, so
 * a module counts only if it was loaded in the sample's epoch, or the plan has copied its MD5.
 */
#pragma once

#include "user/runtime/erlang/module.h"
#include "user/runtime/interpreter/copies.h"

struct beam_cache {
	GPtrArray *modules;  /* by address */
	GPtrArray *replaced; /* the latest last; a sample may still be in one */
	size_t size;
};

void beam_cache_init(struct beam_cache *cache);
void beam_cache_clear(struct beam_cache *cache);

/* These two free sites, so call them only between samples. */
void beam_cache_empty(struct beam_cache *cache);
void beam_cache_trim(struct beam_cache *cache);

/* Both return NULL if it cannot be told. Only the second reads the process's memory. */
struct beam_module *beam_cache_find(const struct beam_cache *cache, const struct emulator *emulator,
				    const struct copies *copies, uint64_t epoch, uint64_t address);
struct beam_module *beam_cache_load(struct beam_cache *cache, const struct emulator *emulator,
				    const struct copies *copies, uint64_t epoch, uint64_t address);
