#include "user/push/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define WINDOW_BITS (15 + 16)
#define MEMORY_LEVEL 8
#define MAX_UNPACKED_SIZE (16 * MIB)

bool is_gzip(const void *bytes, size_t size)
{
	return size >= 2 && !memcmp(bytes, "\x1f\x8b", 2);
}

GString *gzip_pack(const void *bytes, size_t size)
{
	z_stream stream = { .next_in = bytes, .avail_in = (uInt)size };
	GString *packed = g_string_new(NULL);

	deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	g_string_set_size(packed, deflateBound(&stream, size));
	stream.next_out = (Bytef *)packed->str;
	stream.avail_out = (uInt)packed->len;
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return g_string_truncate(packed, stream.total_out);
}

GBytes *gzip_unpack(const void *bytes, size_t size)
{
	g_autofree uint8_t *unpacked = g_malloc(MAX_UNPACKED_SIZE);
	z_stream stream = { .next_in = bytes,
			    .avail_in = (uInt)size,
			    .next_out = unpacked,
			    .avail_out = MAX_UNPACKED_SIZE };

	inflateInit2(&stream, WINDOW_BITS);

	bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END;

	inflateEnd(&stream);
	return is_whole ? g_bytes_new_take(g_steal_pointer(&unpacked), stream.total_out) : NULL;
}
