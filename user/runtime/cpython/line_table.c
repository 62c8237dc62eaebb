#include "user/runtime/cpython/line_table.h"

#include "resolve/base/byte_reader.h"

#define NO_LINE_IN_3_10 (-128)
#define CODE_UNIT_SIZE 2

/* The kinds of entry from 3.11 on. Those below ONE_LINE stay on the same line. */
enum entry_kind {
	ONE_LINE = 10, /* and the next two, which move on by one line and by two */
	NO_COLUMNS = 13,
	LONG_FORM,
	NO_LOCATION,
};

static void add(GArray *lines, uint32_t offset, uint32_t line)
{
	struct line_start start = { .offset = offset, .line = line <= INT32_MAX ? line : 0 };

	if (!lines->len ||
	    g_array_index(lines, struct line_start, lines->len - 1).line != start.line)
		g_array_append_val(lines, start);
}

/* Each pair moves the offset on, and then the line. */
static void decode_3_9(GArray *lines, struct byte_reader *reader, uint32_t line)
{
	uint32_t offset = 0;

	add(lines, offset, line);
	while (byte_reader_left(reader) >= 2) {
		offset += byte_reader_u8(reader);
		line += (uint32_t)byte_reader_signed(reader, 1);
		add(lines, offset, line);
	}
}

/* Each pair is the size of some code, and how far its line is from the last. */
static void decode_3_10(GArray *lines, struct byte_reader *reader, uint32_t line)
{
	uint32_t offset = 0;

	while (byte_reader_left(reader) >= 2) {
		uint8_t size = byte_reader_u8(reader);
		int64_t change = byte_reader_signed(reader, 1);

		line += change == NO_LINE_IN_3_10 ? 0 : (uint32_t)change;
		add(lines, offset, change == NO_LINE_IN_3_10 ? 0 : line);
		offset += size;
	}
	add(lines, offset, 0);
}

/* A number has six bits in each byte, the lowest first, and its sign in the lowest bit. */
static uint32_t read_change(struct byte_reader *reader)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned int shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = byte_reader_u8(reader);
		value |= (byte & 0x3fU) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the top bit, so the columns need no decoding. */
static void decode_3_11(GArray *lines, struct byte_reader *reader, uint32_t line)
{
	uint32_t offset = 0;

	while (byte_reader_left(reader)) {
		uint8_t head = byte_reader_u8(reader);
		unsigned int kind = head >> 3 & 0xf;

		if (!(head & 0x80))
			continue;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			line += read_change(reader);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			line += kind - ONE_LINE;
		if (reader->failed)
			break;
		add(lines, offset, kind == NO_LOCATION ? 0 : line);
		offset += ((head & 7U) + 1) * CODE_UNIT_SIZE;
	}
	add(lines, offset, 0);
}

GArray *cpython_decode_lines(unsigned int minor, struct bytes table, uint32_t first_line)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct line_start));
	struct byte_reader reader = { .bytes = table.data, .size = table.size };

	if (minor == 9)
		decode_3_9(lines, &reader, first_line);
	else if (minor == 10)
		decode_3_10(lines, &reader, first_line);
	else
		decode_3_11(lines, &reader, first_line);
	return lines;
}
