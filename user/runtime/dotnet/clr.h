/* What is known of the runtime, the CLR, in one process. */
#pragma once

#include "user/runtime/dotnet/layout.h"

struct clr {
	struct process *process;
	struct clr_build build;
	uint64_t bias; /* of the runtime's file */
	char *program; /* the path of the runtime's file, which a single-file app is */
	char *refusal; /* or NULL */
	struct clr_layout layout;
	uint64_t range_map; /* 0 until the runtime has started */
	uint64_t sample_time;
	bool has_run_managed_code;
	GHashTable *pdbs; /* by id */
	size_t pdb_size;

	/* Nothing in these is freed until all of it is, between samples. */
	size_t cached_size;
	GHashTable *modules;
	GPtrArray *codes;
	GTree *lasting_codes; /* those that are never freed, by their starts */
	GHashTable *leases;
	GPtrArray *sites;
	GHashTable *site_at; /* the newest for each address */

	/* The frame of managed code that has just been left, if it is the last one. */
	const struct managed_code *callee;
	uint64_t callers_sp;
};

/* Returns 0 if the word cannot be read. */
static inline uint64_t clr_load(const struct clr *clr, uint64_t base, uint64_t offset)
{
	uint64_t word;

	return base && process_read(clr->process, base + offset, &word, sizeof(word)) ? word : 0;
}
