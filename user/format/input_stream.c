#include "user/format/input_stream.h"

#include <errno.h>
#include <stdio.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_FIRST_BYTE 0x1f
/* Packed bytes that may be read for one buffer. Real data is hardly larger packed than unpacked. */
#define MAX_PACKED_PER_READ (16 * MIB)

struct input_stream {
	FILE *file;
	uint64_t bytes_read;
	bool is_packed;
	bool is_in_member;
	z_stream gzip;
	uint8_t packed[64 * KIB];
};

/* No pprof file starts with this byte, which would be a field of an unknown type, and no text. */
static bool starts_like_gzip(FILE *file)
{
	return ungetc(getc(file), file) == GZIP_FIRST_BYTE;
}

struct input_stream *input_stream_open(const char *path, GError **error)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "rbe") : stdin;

	if (!file) {
		fail(error, "%s", g_strerror(errno));
		return NULL;
	}

	struct input_stream *stream = g_new0(struct input_stream, 1);

	stream->file = file;
	stream->is_packed = starts_like_gzip(file);
	inflateInit2(&stream->gzip, GZIP_WINDOW_BITS);
	return stream;
}

void input_stream_close(struct input_stream *stream)
{
	if (!stream)
		return;
	if (stream->file != stdin)
		fclose(stream->file);
	inflateEnd(&stream->gzip);
	g_free(stream);
}

static bool read_raw(struct input_stream *stream, uint8_t *buffer, size_t *size, GError **error)
{
	*size = fread(buffer, 1, *size, stream->file);
	stream->bytes_read += *size;
	return !ferror(stream->file) || fail(error, "%s", g_strerror(errno));
}

static bool refill(struct input_stream *stream, GError **error)
{
	size_t size = sizeof(stream->packed);

	if (stream->gzip.avail_in)
		return true;
	if (!read_raw(stream, stream->packed, &size, error))
		return false;
	stream->gzip.next_in = stream->packed;
	stream->gzip.avail_in = (uInt)size;
	return true;
}

/* As gzip does, this joins members, and ignores whatever else follows the last. */
static bool unpack(struct input_stream *stream, GError **error)
{
	uint64_t limit = stream->bytes_read + MAX_PACKED_PER_READ;
	z_stream *gzip = &stream->gzip;

	while (gzip->avail_out) {
		if (!refill(stream, error))
			return false;
		if (!stream->is_in_member && (!gzip->avail_in || *gzip->next_in != GZIP_FIRST_BYTE))
			return true;
		if (stream->bytes_read > limit)
			return fail(error, "it has 16 MiB that unpack to almost nothing");

		int status = inflate(gzip, Z_NO_FLUSH);

		stream->is_in_member = status != Z_STREAM_END;
		if (status == Z_STREAM_END)
			inflateReset(gzip);
		else if (status != Z_OK)
			return fail(error, "it is %s",
				    status == Z_BUF_ERROR ? "cut short" : "corrupt");
	}
	return true;
}

bool input_stream_read(struct input_stream *stream, uint8_t *buffer, size_t *size, GError **error)
{
	if (!stream->is_packed)
		return read_raw(stream, buffer, size, error);
	stream->gzip.next_out = buffer;
	stream->gzip.avail_out = (uInt)*size;
	if (!unpack(stream, error))
		return false;
	*size -= stream->gzip.avail_out;
	return true;
}

uint64_t input_stream_file_size(const struct input_stream *stream)
{
	return stream->bytes_read - stream->gzip.avail_in;
}
