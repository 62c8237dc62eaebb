/* Finds the profile's numbers of the elements that a file refers to by id. */
#include "user/format/pprof/parts.h"

/* GLib's own hash drops the upper half of an id. */
static guint hash_id(const void *id)
{
	return (guint)hash_pair(0, GPOINTER_TO_SIZE(id));
}

struct id_map id_map_new(void)
{
	return (struct id_map){ .counted = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
				.others = g_hash_table_new(hash_id, NULL) };
}

void id_map_clear(struct id_map *map)
{
	g_array_unref(map->counted);
	g_hash_table_unref(map->others);
}

uint32_t id_map_find(const struct id_map *map, uint64_t id)
{
	if (id - 1 < map->counted->len)
		return g_array_index(map->counted, uint32_t, id - 1);
	return GPOINTER_TO_UINT(g_hash_table_lookup(map->others, GSIZE_TO_POINTER(id)));
}

uint32_t pprof_number(struct pprof_parts *parts, const struct id_map *numbers, uint64_t id)
{
	uint32_t number = id_map_find(numbers, id);

	parts->is_corrupt |= !number;
	return number ? number - 1 : 0;
}

void pprof_note_number(struct pprof_parts *parts, struct id_map *numbers, uint64_t id,
		       uint32_t number)
{
	uint32_t entry = number + 1;

	parts->is_corrupt |= !id || id_map_find(numbers, id);
	if (id - 1 == numbers->counted->len)
		g_array_append_val(numbers->counted, entry);
	else
		g_hash_table_insert(numbers->others, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(entry));
}
