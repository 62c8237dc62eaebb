#include "user/runtime/v8/positions.h"

struct byte_reader reader_of_bytes(GBytes *bytes)
{
	struct byte_reader reader = { 0 };

	reader.bytes = bytes ? g_bytes_get_data(bytes, &reader.size) : NULL;
	return reader;
}

struct position_walk position_walk_start(const struct v8_layout *layout, GBytes *table)
{
	return (struct position_walk){ .table = reader_of_bytes(table),
				       .flag_bits = layout->has_flags_in_position_deltas ? 2 : 1 };
}

/* An entry is a pair of changes. The low bits of the first say only what kind of position it is. */
bool position_walk_next(struct position_walk *walk, uint64_t limit)
{
	size_t entry = walk->table.position;

	if (!byte_reader_left(&walk->table))
		return false;

	uint64_t offset = walk->offset + (byte_reader_leb128(&walk->table) >> walk->flag_bits);

	if (offset > limit) {
		byte_reader_seek(&walk->table, entry);
		return false;
	}
	walk->offset = offset;
	walk->position += (uint64_t)zigzag_decode(byte_reader_leb128(&walk->table));
	return true;
}

uint64_t position_walk_to(struct position_walk *walk, uint64_t limit)
{
	while (position_walk_next(walk, limit))
		;
	return walk->position;
}
