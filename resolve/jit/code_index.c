/*
 * Entries stand in one array, oldest first, and are chained newest first in a hash table keyed by
 * size level and starting block. An entry is no longer than its level's block, so a look-up
 * visits two chains for each level. Adding is O(1), with no sorting: a map may have ten million
 * lines of which a profile needs a hundred.
 */
#include "resolve/jit/code_index.h"

#include <malloc.h>

#define LEVELS 7
#define SMALLEST_BLOCK_SHIFT 8
#define LEVEL_SHIFT 4
#define MIN_CHAINS 64
#define MIN_ENTRIES_TO_PRUNE 16384
#define RECENT_SEARCHES 128
#define PRUNE_PROBES 64

/* Most frames of a sample are those of the sample before. */
struct recent_search {
	uint64_t address;
	uint32_t count;	 /* of the entries at the time */
	uint32_t newest; /* the number + 1 of the newest one that covers the address, or 0 */
};

struct code_index {
	struct code_entry *entries;
	uint32_t count;
	uint32_t capacity;
	uint32_t *chains; /* entry number + 1 */
	uint32_t chain_count;
	uint32_t used_levels;
	uint32_t count_at_last_prune;
	uint64_t seed;
	uint64_t pruned_before;
	run_searcher *search_run;
	void *context;
	struct recent_search recent[RECENT_SEARCHES];
};

/* Links are numbers + 1, and so tell the ages. An entry in a run has its run's. */
struct candidates {
	const struct code_entry *earlier;
	uint32_t earlier_link;
	const struct code_entry *first_later;
	uint32_t first_later_link;
	const struct code_entry *in_window;
	bool window_disagrees;
};

static struct code_entry *entry_at(const struct code_index *index, uint32_t number)
{
	return &index->entries[number];
}

static unsigned int block_shift(unsigned int level)
{
	return SMALLEST_BLOCK_SHIFT + level * LEVEL_SHIFT;
}

/* Neighbouring blocks get neighbouring chains, since JITs mostly allocate upward. */
static uint32_t *chain_of(const struct code_index *index, unsigned int level, uint64_t block)
{
	uint64_t slot = hash_pair(index->seed + level, block >> 4) + (block & 15);

	return &index->chains[slot & (index->chain_count - 1)];
}

static void link_entry(struct code_index *index, uint32_t number)
{
	struct code_entry *entry = entry_at(index, number);
	unsigned int level = 0;

	while (entry->size > UINT64_C(1) << block_shift(level))
		level++;

	uint32_t *chain = chain_of(index, level, entry->start >> block_shift(level));

	index->used_levels |= 1U << level;
	entry->next_in_chain = *chain;
	*chain = number + 1;
}

static void rebuild_chains(struct code_index *index, uint32_t least_count)
{
	index->chain_count = MIN_CHAINS;
	while (index->chain_count < least_count)
		index->chain_count *= 2;
	g_free(index->chains);
	/* A page from calloc would fault twice, as it is read before it is written. */
	index->chains = memset(g_new(uint32_t, index->chain_count), 0,
			       index->chain_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < index->count; i++)
		link_entry(index, i);
}

struct code_index *code_index_new(run_searcher *search_run, void *context)
{
	struct code_index *index = g_new0(struct code_index, 1);

	index->search_run = search_run;
	index->context = context;
	/* So that a table cannot be written to fall into one chain. */
	index->seed = hash_pair(clock_now(CLOCK_MONOTONIC), (uintptr_t)index);
	rebuild_chains(index, 0);
	return index;
}

void code_index_free(struct code_index *index)
{
	if (!index)
		return;
	g_free(index->entries);
	g_free(index->chains);
	g_free(index);
}

size_t code_index_count(const struct code_index *index)
{
	return index->count;
}

static void set_capacity(struct code_index *index, uint32_t capacity)
{
	index->capacity = capacity;
	index->entries = g_renew(struct code_entry, index->entries, capacity);
	prefer_huge_pages(index->entries, malloc_usable_size(index->entries));
}

void code_index_expect(struct code_index *index, uint64_t more)
{
	uint64_t count = MIN(index->count + more, CODE_INDEX_MAX_ENTRIES);

	if (count <= 2 * (uint64_t)index->capacity)
		return;
	set_capacity(index, (uint32_t)count);
	rebuild_chains(index, (uint32_t)count / 2);
}

bool code_index_add(struct code_index *index, const struct code_entry *entry)
{
	if (index->count >= CODE_INDEX_MAX_ENTRIES)
		return false;
	if (index->count == index->capacity)
		set_capacity(index, MAX(2 * index->count, MIN_CHAINS));
	index->entries[index->count++] = *entry;
	if (index->count > 2 * index->chain_count)
		rebuild_chains(index, index->count);
	else
		link_entry(index, index->count - 1);
	return true;
}

/* NULL if it does not cover the address. */
static const struct code_entry *covering(const struct code_index *index, uint32_t link,
					 uint64_t address)
{
	const struct code_entry *entry = entry_at(index, link - 1);

	if (address - entry->start >= entry->size)
		return NULL;
	return entry->is_run ? index->search_run(index->context, entry, address) : entry;
}

static void search_chain(const struct code_index *index, uint32_t link, uint64_t address,
			 uint64_t earliest, uint64_t latest, struct candidates *found)
{
	for (; link > found->earlier_link; link = entry_at(index, link - 1)->next_in_chain) {
		const struct code_entry *entry = covering(index, link, address);

		if (!entry)
			continue;
		if (entry->order <= earliest) {
			found->earlier = entry;
			found->earlier_link = link;
			return;
		}
		if (!found->first_later || link < found->first_later_link) {
			found->first_later = entry;
			found->first_later_link = link;
		}
		if (entry->order > latest)
			continue;
		if (found->in_window && found->in_window->name_hash != entry->name_hash)
			found->window_disagrees = true;
		found->in_window = entry;
	}
}

static struct candidates search(const struct code_index *index, uint64_t address, uint64_t earliest,
				uint64_t latest)
{
	struct candidates found = { 0 };

	for (unsigned int level = 0; level < LEVELS; level++) {
		uint64_t block = address >> block_shift(level);

		if (!(index->used_levels & (1U << level)))
			continue;
		search_chain(index, *chain_of(index, level, block), address, earliest, latest,
			     &found);
		search_chain(index, *chain_of(index, level, block - 1), address, earliest, latest,
			     &found);
	}
	return found;
}

static const struct code_entry *newest_at(struct code_index *index, uint64_t address)
{
	struct recent_search *recent = &index->recent[hash_pair(0, address) % RECENT_SEARCHES];

	if (recent->address != address || recent->count != index->count)
		*recent = (struct recent_search){
			address, index->count,
			search(index, address, UINT64_MAX, UINT64_MAX).earlier_link
		};
	return recent->newest ? covering(index, recent->newest, address) : NULL;
}

enum code_match code_index_find(struct code_index *index, uint64_t address, uint64_t earliest,
				uint64_t latest, const struct code_entry **found)
{
	*found = newest_at(index, address);
	if (!*found || (*found)->order <= earliest)
		return *found ? CODE_MATCH_EARLIER : CODE_MATCH_NONE;

	struct candidates all = search(index, address, earliest, latest);

	*found = all.earlier ? all.earlier : all.first_later;
	if (all.window_disagrees ||
	    (all.in_window && all.in_window->name_hash != (*found)->name_hash))
		return CODE_MATCH_AMBIGUOUS;
	/* The entry that was right at that moment may have been dropped since. */
	if (all.first_later && all.first_later->order <= index->pruned_before)
		return CODE_MATCH_AMBIGUOUS;
	return all.earlier ? CODE_MATCH_EARLIER : CODE_MATCH_LATER;
}

static bool is_hidden(const struct code_index *index, const struct code_entry *entry,
		      uint64_t horizon)
{
	uint64_t address = entry->start;

	if (entry->is_run || entry->order > horizon)
		return false;
	/* The step limit keeps one huge entry under many small ones cheap; it then just stays. */
	for (int steps = 0; steps < 16; steps++) {
		const struct code_entry *newest = search(index, address, horizon, horizon).earlier;

		if (newest == entry || newest->is_run)
			return false;
		address = newest->start + newest->size;
		if (address - entry->start >= entry->size)
			return true;
	}
	return false;
}

static bool is_worth_pruning(const struct code_index *index, uint64_t horizon)
{
	unsigned int hidden = 0;

	for (uint32_t probe = 0; probe < PRUNE_PROBES; probe++) {
		uint32_t number = (uint32_t)(hash_pair(index->seed, probe) % index->count);

		hidden += is_hidden(index, entry_at(index, number), horizon);
	}
	return hidden > PRUNE_PROBES / 4;
}

void code_index_forget(struct code_index *index, uint64_t horizon)
{
	uint32_t count = index->count;

	if (count < MIN_ENTRIES_TO_PRUNE || count < index->count_at_last_prune / 2 * 3 ||
	    !is_worth_pruning(index, horizon))
		return;

	struct code_entry *kept = g_new(struct code_entry, count);
	uint32_t kept_count = 0;

	for (uint32_t i = 0; i < count; i++) {
		if (!is_hidden(index, entry_at(index, i), horizon))
			kept[kept_count++] = *entry_at(index, i);
	}
	g_free(index->entries);
	index->entries = kept;
	index->capacity = count;
	memset(index->recent, 0, sizeof(index->recent));
	index->count = index->count_at_last_prune = kept_count;
	index->pruned_before = MAX(index->pruned_before, horizon);
	rebuild_chains(index, index->count);
}

uint32_t code_name_hash(const char *name, size_t length)
{
	return (uint32_t)hash_bytes(name, length) & ((1U << CODE_NAME_HASH_BITS) - 1);
}
