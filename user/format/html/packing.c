#include "user/format/html/packing.h"

#include <zlib.h>

#include "user/format/pprof/wire.h"

void append_varint(GString *column, uint64_t number)
{
	uint8_t bytes[MAX_VARINT_SIZE];
	const uint8_t *end = put_varint(bytes, number);

	for (const uint8_t *next = bytes; next < end; next++)
		g_string_append_c(column, (char)*next);
}

void write_packed(const char *id, const GString *bytes, GString *out)
{
	uLongf size = compressBound(bytes->len);
	g_autofree Bytef *deflated = g_malloc(size);

	if (compress(deflated, &size, (const Bytef *)bytes->str, bytes->len) != Z_OK)
		g_error("out of memory");

	g_autofree char *text = g_base64_encode(deflated, size);

	g_string_append_printf(out, "<script type=\"text/plain\" id=\"%s\">", id);
	g_string_append(out, text);
	g_string_append(out, "</script>\n");
}
