#include "resolve/dotnet/byte_source.h"

#define MAX_STRING_SIZE (4 * KIB)
#define STRING_STEP 64

static bool read_bytes(void *bytes, uint64_t offset, void *buffer, size_t size)
{
	size_t total;
	const uint8_t *data = g_bytes_get_data(bytes, &total);

	if (offset > total || size > total - offset)
		return false;
	if (size)
		memcpy(buffer, data + offset, size);
	return true;
}

struct byte_source byte_source_of(GBytes *bytes)
{
	return (struct byte_source){ .read = read_bytes, .context = bytes };
}

uint32_t byte_source_number(const struct byte_source *source, uint64_t offset, size_t size)
{
	uint32_t number = 0;

	return source->read(source->context, offset, &number, size) ? GUINT32_FROM_LE(number) : 0;
}

char *byte_source_string(const struct byte_source *source, struct extent extent)
{
	char text[MAX_STRING_SIZE];
	uint64_t limit = MIN(extent.size, sizeof(text));

	for (size_t at = 0; at < limit; at += STRING_STEP) {
		size_t size = MIN(STRING_STEP, limit - at);

		if (!source->read(source->context, extent.offset + at, text + at, size))
			return NULL;
		if (memchr(text + at, '\0', size))
			return g_strdup(text);
	}
	return NULL;
}

GBytes *byte_source_copy(const struct byte_source *source, struct extent extent, size_t limit)
{
	if (!extent.size || extent.size > limit)
		return NULL;

	g_autofree void *data = g_malloc(extent.size);

	if (!source->read(source->context, extent.offset, data, extent.size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&data), extent.size);
}
