#include "user/runtime/v8/map_url.h"

/* A map of the largest size takes a third more in base64. */
#define MAX_URL_LENGTH (MAX_SOURCE_MAP_SIZE * 3 / 2)

static void append_units(const gunichar2 *units, size_t count, void *context)
{
	GString *url = context;
	size_t start = url->len;
	char *next = g_string_set_size(url, start + count)->str + start;
	gunichar2 all = 0;

	/* Megabytes of base64 come this way, for which GLib's conversion is several times slower.
	 */
	for (size_t i = 0; i < count; i++) {
		next[i] = (char)units[i];
		all |= units[i];
	}
	if (all < 128)
		return;

	g_autofree char *text = g_utf16_to_utf8(units, (glong)count, NULL, NULL, NULL);

	g_string_append(g_string_truncate(url, start), text ?: "");
}

bool map_url_read(const struct v8_heap *heap, uint64_t script, GString **url)
{
	uint64_t field = heap->layout->script_source_url + TAGGED_WORD;
	uint64_t string = heap_word(heap, script, field);
	uint32_t type = is_heap_object(string) ? heap_type(heap, string) : FIRST_NONSTRING_TYPE;

	*url = NULL;
	if (type >= FIRST_NONSTRING_TYPE)
		return type != NO_TYPE;

	g_autoptr(GString) text = g_string_new(NULL);
	bool is_read = heap_visit_string(heap, string, MAX_URL_LENGTH, append_units, text);

	if (heap_word(heap, script, field) != string)
		return false;
	if (is_read && text->len)
		*url = g_steal_pointer(&text);
	return true;
}
