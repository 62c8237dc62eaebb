#include "user/runtime/v8/sites.h"

#define FIRST_CAPACITY 64

void site_table_clear(struct site_table *table)
{
	for (size_t i = 0; i < table->capacity; i++)
		g_free(table->slots[i].named);
	g_free(table->slots);
	*table = (struct site_table){ 0 };
}

static struct compiled_pc *slot_for(const struct site_table *table, uint64_t address)
{
	for (size_t i = hash_pair(address, 0);; i++) {
		struct compiled_pc *slot = &table->slots[i & (table->capacity - 1)];

		if (!slot->known || slot->address == address)
			return slot;
	}
}

struct compiled_pc *site_table_find(const struct site_table *table, uint64_t address)
{
	struct compiled_pc *slot = table->count ? slot_for(table, address) : NULL;

	return slot && slot->known ? slot : NULL;
}

static void grow(struct site_table *table)
{
	struct site_table old = *table;

	table->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
	table->slots = g_new0(struct compiled_pc, table->capacity);
	for (size_t i = 0; i < old.capacity; i++) {
		if (old.slots[i].known)
			*slot_for(table, old.slots[i].address) = old.slots[i];
	}
	g_free(old.slots);
}

struct inline_chain *site_table_put(struct site_table *table, const struct compiled_pc *site)
{
	if (4 * table->count >= 3 * table->capacity)
		grow(table);

	struct compiled_pc *slot = slot_for(table, site->address);
	struct inline_chain *replaced = slot->named;

	table->count += !slot->known;
	*slot = *site;
	return replaced;
}
