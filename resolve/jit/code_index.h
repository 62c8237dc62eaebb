/* Which entry of a JIT table covered an address at a given moment, though addresses get reused. */
#pragma once

#include "resolve/base/base.h"

#define CODE_INDEX_MAX_ENTRIES (UINT32_C(1) << 24)
#define CODE_NAME_HASH_BITS 24

struct code_entry {
	uint64_t start;
	/* When the entry appeared: a position in the file or a time. It never decreases. */
	uint64_t order;
	/* Where the file describes it. Names stay there: most are never needed. */
	uint64_t record : 63 - CODE_NAME_HASH_BITS;
	/* An older entry for some of these addresses has been dropped. */
	uint64_t hides_dropped : 1;
	uint64_t name_hash : CODE_NAME_HASH_BITS;
	uint32_t size;
	uint32_t next_in_chain;
};

enum code_match {
	CODE_MATCH_NONE,
	CODE_MATCH_EARLIER,   /* the newest entry from before the moment */
	CODE_MATCH_LATER,     /* there was none, so the first one after it */
	CODE_MATCH_AMBIGUOUS, /* entries with different names could be meant */
};

struct code_index;

struct code_index *code_index_new(void);
void code_index_free(struct code_index *index);
size_t code_index_count(const struct code_index *index);

/* Returns false if the index is full. */
bool code_index_add(struct code_index *index, const struct code_entry *entry);

/*
 * The moment lies somewhere from order `earliest` to order `latest`.
 * *found is valid until the index next changes.
 */
enum code_match code_index_find(const struct code_index *index, uint64_t address, uint64_t earliest,
				uint64_t latest, const struct code_entry **found);

/*
 * Lets the index drop the entries that others had replaced by `horizon`, those that are yet to be
 * added too. An earlier moment is then ambiguous at their addresses.
 */
void code_index_forget(struct code_index *index, uint64_t horizon);

uint32_t code_name_hash(const char *name, size_t length);
