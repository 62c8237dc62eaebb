/*
 * Entries stand in one array, oldest first, and are chained newest first in a hash table keyed by
 * size level and starting block. An entry is no longer than its level's block, so a look-up
 * visits two chains for each level. Adding is O(1), with no sorting: a map may have ten million
 * lines of which a profile needs a hundred.
 */
#include "resolve/jit/code_index.h"

#define LEVELS 7
#define SMALLEST_BLOCK_SHIFT 8
#define LEVEL_SHIFT 4
#define MIN_CHAINS 64
#define MIN_ENTRIES_TO_PRUNE 16384
#define PRUNE_PROBES 64
#define MAX_HIDING_ENTRIES 16

struct code_index {
	struct code_entry *entries;
	uint32_t count;
	uint32_t capacity;
	uint32_t *chains; /* entry number + 1 */
	uint32_t chain_count;
	uint32_t used_levels;
	uint64_t seed;
	uint64_t horizon;
	uint32_t old_count; /* of the entries from up to the horizon */
	uint32_t
		old_count_to_prune; /* grows with what pruning leaves, so that its cost is linear */
};

/* A link is an entry's number + 1, so a higher link is a newer entry. */
struct candidates {
	struct code_entry *earlier;
	uint32_t earlier_link;
	const struct code_entry *first_later;
	uint32_t first_later_link;
	const struct code_entry *in_window;
	bool is_ambiguous;
};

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
	struct code_entry *entry = &index->entries[number];
	unsigned int level = 0;

	while (entry->size > UINT64_C(1) << block_shift(level))
		level++;

	uint32_t *chain = chain_of(index, level, entry->start >> block_shift(level));

	index->used_levels |= 1U << level;
	entry->next_in_chain = *chain;
	*chain = number + 1;
}

static void rebuild_chains(struct code_index *index)
{
	index->chain_count = MAX(MIN_CHAINS, UINT32_C(1) << g_bit_storage(index->count));
	g_free(index->chains);
	/* A page from calloc would fault twice, as it is read before it is written. */
	index->chains = memset(g_new(uint32_t, index->chain_count), 0,
			       index->chain_count * sizeof(uint32_t));
	for (uint32_t i = 0; i < index->count; i++)
		link_entry(index, i);
}

struct code_index *code_index_new(void)
{
	struct code_index *index = g_new0(struct code_index, 1);

	/* The seed keeps a table from being written to fall into one chain. */
	index->seed = hash_pair(clock_now(CLOCK_MONOTONIC), (uintptr_t)index);
	index->old_count_to_prune = MIN_ENTRIES_TO_PRUNE;
	rebuild_chains(index);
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

static void search_chain(const struct code_index *index, uint32_t link, uint64_t address,
			 uint64_t earliest, uint64_t latest, struct candidates *found)
{
	for (; link > found->earlier_link; link = index->entries[link - 1].next_in_chain) {
		struct code_entry *entry = &index->entries[link - 1];

		if (address - entry->start >= entry->size)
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
		/* The entry that was right at that moment may be the one that was dropped. */
		found->is_ambiguous |= entry->hides_dropped;
		if (entry->order > latest)
			continue;
		if (found->in_window && found->in_window->name_hash != entry->name_hash)
			found->is_ambiguous = true;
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

enum code_match code_index_find(const struct code_index *index, uint64_t address, uint64_t earliest,
				uint64_t latest, const struct code_entry **found)
{
	struct candidates all = search(index, address, earliest, latest);

	*found = all.earlier ? all.earlier : all.first_later;
	if (!*found)
		return CODE_MATCH_NONE;
	if (all.is_ambiguous || (all.in_window && all.in_window->name_hash != (*found)->name_hash))
		return CODE_MATCH_AMBIGUOUS;
	return all.earlier ? CODE_MATCH_EARLIER : CODE_MATCH_LATER;
}

/* Returns how many entries cover all of this one at the horizon, or 0 if no few others do. */
static size_t find_hiding_entries(const struct code_index *index, const struct code_entry *entry,
				  struct code_entry *hiding[MAX_HIDING_ENTRIES])
{
	size_t count = 0;

	for (uint64_t address = entry->start; address - entry->start < entry->size; count++) {
		struct code_entry *cover =
			search(index, address, index->horizon, index->horizon).earlier;

		if (!cover || cover == entry || count == MAX_HIDING_ENTRIES)
			return 0;
		hiding[count] = cover;
		address = cover->start + cover->size;
	}
	return count;
}

/* Most maps reuse few addresses, and pruning those would only slow their loading. */
static bool is_worth_pruning(const struct code_index *index)
{
	struct code_entry *hiding[MAX_HIDING_ENTRIES];
	unsigned int hidden = 0;

	for (uint32_t probe = 0; probe < PRUNE_PROBES; probe++) {
		uint32_t number = (uint32_t)(hash_pair(index->seed, probe) % index->old_count);

		hidden += find_hiding_entries(index, &index->entries[number], hiding) > 0;
	}
	return hidden > PRUNE_PROBES / 8;
}

/* Going from new to old and linking only what stays keeps the searched chains short. */
static void drop_hidden_entries(struct code_index *index)
{
	struct code_entry *hiding[MAX_HIDING_ENTRIES];
	uint32_t kept = 0;

	memset(index->chains, 0, index->chain_count * sizeof(uint32_t));
	for (uint32_t i = index->old_count; i-- > 0;) {
		size_t count = find_hiding_entries(index, &index->entries[i], hiding);

		if (count)
			index->entries[i].size = 0;
		else
			link_entry(index, i);
		while (count)
			hiding[--count]->hides_dropped = true;
	}
	for (uint32_t i = 0; i < index->count; i++) {
		if (index->entries[i].size)
			index->entries[kept++] = index->entries[i];
	}
	index->old_count -= index->count - kept;
	index->count = index->capacity = kept;
	index->entries = g_renew(struct code_entry, index->entries, kept);
	rebuild_chains(index);
}

static void prune(struct code_index *index)
{
	while (index->old_count < index->count &&
	       index->entries[index->old_count].order <= index->horizon)
		index->old_count++;
	if (index->old_count < MAX(index->old_count_to_prune, index->count / 4))
		return;
	if (is_worth_pruning(index))
		drop_hidden_entries(index);
	index->old_count_to_prune = MAX(MIN_ENTRIES_TO_PRUNE, 2 * index->old_count);
}

bool code_index_add(struct code_index *index, const struct code_entry *entry)
{
	if (index->count >= CODE_INDEX_MAX_ENTRIES)
		return false;
	if (index->count == index->capacity) {
		index->capacity = MAX(2 * index->count, MIN_CHAINS);
		index->entries = g_renew(struct code_entry, index->entries, index->capacity);
	}
	index->entries[index->count++] = *entry;
	if (index->count > 2 * index->chain_count)
		rebuild_chains(index);
	else
		link_entry(index, index->count - 1);
	if (entry->order <= index->horizon)
		prune(index);
	return true;
}

void code_index_forget(struct code_index *index, uint64_t horizon)
{
	index->horizon = MAX(index->horizon, horizon);
	prune(index);
}

uint32_t code_name_hash(const char *name, size_t length)
{
	return (uint32_t)hash_bytes(name, length) & ((1U << CODE_NAME_HASH_BITS) - 1);
}
