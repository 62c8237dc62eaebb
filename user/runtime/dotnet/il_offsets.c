#include "user/runtime/dotnet/il_offsets.h"

#define HAS_PATCHPOINTS 1
#define HAS_RICH_INFO 2
#define IL_BIAS 3
#define SOURCE_BITS 2
#define MAX_HEADER_SIZE 16
#define MAX_TABLE_SIZE MIB

struct bit_reader {
	const uint8_t *bytes;
	size_t size;
	uint64_t position;
	bool failed;
};

static uint32_t take_bits(struct bit_reader *reader, uint32_t count)
{
	uint32_t value = 0;

	reader->failed |= count > 32 || reader->position + count > reader->size * 8;
	for (uint32_t i = 0; i < count && !reader->failed; i++, reader->position++)
		value |= (uint32_t)(reader->bytes[reader->position / 8] >> reader->position % 8 & 1)
			 << i;
	return value;
}

/* Each nibble has three bits of the number, the highest first, and one that says if more follow. */
static uint32_t take_number(struct bit_reader *reader)
{
	uint32_t value = 0;

	for (uint32_t nibble = 8; nibble & 8;) {
		nibble = take_bits(reader, 4);
		value = value << 3 | (nibble & 7);
	}
	return value;
}

static void skip_to_byte(struct bit_reader *reader)
{
	reader->position = (reader->position + 7) / 8 * 8;
}

GArray *il_bounds_decode(const uint8_t *bytes, size_t size, bool is_packed)
{
	struct bit_reader reader = { .bytes = bytes, .size = size };
	GArray *bounds = g_array_new(FALSE, FALSE, sizeof(struct il_bound));
	uint32_t count = take_number(&reader);
	uint32_t step_bits = is_packed ? take_number(&reader) + 1 : 0;
	uint32_t il_bits = is_packed ? take_number(&reader) + 1 : 0;
	struct il_bound bound = { 0 };

	if (is_packed)
		skip_to_byte(&reader);
	for (; count && !reader.failed; count--) {
		if (is_packed) {
			take_bits(&reader, SOURCE_BITS);
			bound.offset += take_bits(&reader, step_bits);
			bound.il_offset = (int64_t)take_bits(&reader, il_bits) - IL_BIAS;
		} else {
			bound.offset += take_number(&reader);
			bound.il_offset = (int64_t)take_number(&reader) - IL_BIAS;
			take_number(&reader);
		}
		g_array_append_val(bounds, bound);
	}
	return g_array_set_size(bounds, reader.failed ? 0 : bounds->len);
}

static uint64_t skip_extras(const struct clr *clr, uint64_t address)
{
	const struct clr_layout *layout = &clr->layout;
	uint8_t flags = (uint8_t)clr_load(clr, address++, 0);

	if (flags & HAS_PATCHPOINTS)
		address += layout->patchpoint_size +
			   sizeof(uint32_t) *
				   (uint32_t)clr_load(clr, address, layout->patchpoint_local_count);
	if (flags & HAS_RICH_INFO)
		address += sizeof(uint32_t) + (uint32_t)clr_load(clr, address, 0);
	return address;
}

GArray *il_bounds_read(const struct clr *clr, uint64_t debug_info)
{
	uint64_t address = skip_extras(clr, debug_info);
	uint8_t header[MAX_HEADER_SIZE];
	struct bit_reader reader = { .bytes = header,
				     .size = process_read_some(clr->process, address, header,
							       sizeof(header)) };
	uint32_t size = take_number(&reader);

	take_number(&reader); /* the size of the variables' table */
	skip_to_byte(&reader);
	if (reader.failed || size > MAX_TABLE_SIZE)
		size = 0;

	g_autofree uint8_t *bytes = g_malloc(size);

	return il_bounds_decode(
		bytes, process_read_some(clr->process, address + reader.position / 8, bytes, size),
		clr->layout.has_packed_bounds);
}
