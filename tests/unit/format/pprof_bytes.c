#include "tests/unit/format/pprof_bytes.h"

static void put_number(GString *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		g_string_append_c(out, (char)(number | 0x80));
	g_string_append_c(out, (char)number);
}

void put_head(GString *out, uint64_t field, size_t size)
{
	put_number(out, field << 3 | 2);
	put_number(out, size);
}

void put_field(GString *out, uint64_t field, const char *start, const char *part, size_t times)
{
	put_head(out, field, strlen(start) + strlen(part) * times);
	g_string_append(out, start);
	while (times--)
		g_string_append(out, part);
}

GString *pprof_of(struct pprof_shape shape)
{
	g_autofree char *values = repeated("\x10\x01", shape.types);
	GString *out = g_string_new(NULL);

	put_field(out, STRING, "", "", 0);
	put_field(out, STRING, "", "n", shape.name_size);
	for (size_t i = 0; i < shape.types; i++)
		put_field(out, SAMPLE_TYPE, "\x08\x01", "", 0);
	put_field(out, FUNCTION, "\x08\x01\x10\x01", "", 0);
	put_field(out, LOCATION, "\x08\x01", "\x22\x02\x08\x01", shape.lines);
	put_field(out, SAMPLE, values, "\x08\x01", shape.depth);
	return out;
}

void put_number_field(GString *out, uint64_t field, uint64_t number)
{
	put_number(out, field << 3);
	put_number(out, number);
}

void put_message(GString *out, uint64_t field, GString *message)
{
	put_head(out, field, message->len);
	g_string_append_len(out, message->str, (gssize)message->len);
	g_string_truncate(message, 0);
}
