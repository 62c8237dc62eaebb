/* The input is a map or a data: URL. It also serves as the script that the map is checked against.
 */
#include "resolve/source_map/original_names.h"
#include "resolve/source_map/script.h"
#include "resolve/source_map/urls.h"
#include "tests/fuzz/common/fuzz.h"

#define MAX_LOOK_UPS 32

static void verify(const struct source_map *map, const GString *text)
{
	struct generated_script *script = generated_script_new("/a.js", g_string_new("a.js.map"));
	glong length = 0;
	g_autofree gunichar2 *units = g_utf8_to_utf16(text->str, -1, NULL, &length, NULL);

	text_fingerprint_add(&script->fingerprint, units, units ? (size_t)length : 0);
	generated_script_verify(script, text, map, NULL);
	generated_script_unref(script);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	g_autoptr(GString) text = g_string_new_len((const char *)bytes, (gssize)size);

	if (url_has_data(text->str))
		url_decode_data(text);

	g_autoptr(source_map_t) map = source_map_parse(text->str, text->len, "/app/a.js.map", NULL);

	if (!map)
		return 0;
	verify(map, text);
	for (guint i = 0; i < MIN(map->segments->len, MAX_LOOK_UPS); i++) {
		uint64_t place = g_array_index(map->segments, struct segment, i).place + i % 2;

		if (source_map_find(map, place))
			g_free(original_name_at(map, place, i % 3 ? "e" : "a.get b").name);
	}
	return 0;
}
