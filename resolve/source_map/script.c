#include "resolve/source_map/script.h"

#define FINGERPRINT_STRIDE 127
#define MAX_WAITING_URLS_SIZE (128 * MIB)
#define BOM_UNIT 0xfeff
/* Of any 64 segments in a row. A map that has slipped has about a third wrong. */
#define MAX_MISFITS 7

static _Atomic size_t waiting_urls_size;

void text_fingerprint_add(struct text_fingerprint *fingerprint, const gunichar2 *units,
			  size_t count)
{
	size_t first = FINGERPRINT_STRIDE - 1 - fingerprint->length % FINGERPRINT_STRIDE;

	for (size_t i = first; i < count; i += FINGERPRINT_STRIDE)
		fingerprint->hash = fingerprint->hash * 65599 + units[i];
	fingerprint->length += count;
}

struct generated_script *generated_script_new(const char *name, GString *map_url)
{
	struct generated_script *script = g_atomic_rc_box_new0(struct generated_script);

	script->name = g_strdup(name);
	script->map_url = map_url;
	script->url_size = map_url->len;
	waiting_urls_size += script->url_size;
	if (waiting_urls_size > MAX_WAITING_URLS_SIZE)
		generated_script_drop_url(script);
	return script;
}

struct generated_script *generated_script_ref(struct generated_script *script)
{
	return g_atomic_rc_box_acquire(script);
}

void generated_script_drop_url(struct generated_script *script)
{
	if (!script->map_url)
		return;
	waiting_urls_size -= script->url_size;
	g_string_free(g_steal_pointer(&script->map_url), TRUE);
}

static void clear_script(void *data)
{
	struct generated_script *script = data;

	generated_script_drop_url(script);
	g_clear_pointer(&script->map, source_map_unref);
	g_free(script->name);
	g_free(script->problem);
}

void generated_script_unref(struct generated_script *script)
{
	g_atomic_rc_box_release_full(script, clear_script);
}

static bool has_fingerprint(const struct generated_script *script, const gunichar2 *units,
			    size_t count)
{
	struct text_fingerprint fingerprint = { 0 };

	text_fingerprint_add(&fingerprint, units, count);
	return fingerprint.length == script->fingerprint.length &&
	       fingerprint.hash == script->fingerprint.hash;
}

/* Tools disagree on whether U+2028 in a string ends a line, but V8 gives the places. */
static size_t line_length(const gunichar2 *units, size_t count)
{
	size_t length = 0;

	while (length < count && units[length] != '\n' && units[length] != '\r' &&
	       (units[length] | 1) != 0x2029)
		length++;
	return length;
}

static bool is_in_word(gunichar2 unit)
{
	return unit < 128 && (g_ascii_isalnum((char)unit) || unit == '_' || unit == '$');
}

/* No segment of the right map is past the end of its line, or in the middle of a word. */
static bool map_fits(const struct source_map *map, const gunichar2 *units, size_t count)
{
	const struct segment *segments = (const struct segment *)map->segments->data;
	int allowed = (int)MIN(MAX_MISFITS, map->segments->len / 8);
	size_t length = line_length(units, count);
	uint64_t misfits = 0;
	uint64_t line = 0;

	for (guint i = 0; i < map->segments->len; i++) {
		uint32_t column = (uint32_t)segments[i].place;

		for (; line < segments[i].place >> 32 && length < count; line++) {
			length += 1 + (length + 1 < count && units[length] == '\r' &&
				       units[length + 1] == '\n');
			units += length;
			count -= length;
			length = line_length(units, count);
		}

		bool is_outside = line < segments[i].place >> 32 || column > length;
		/* Some maps have a segment for every character. */
		bool splits_word = !is_outside && column && column < length &&
				   is_in_word(units[column - 1]) && is_in_word(units[column]) &&
				   !(i && segments[i - 1].place + 1 == segments[i].place);

		if (segments[i].source == NO_SOURCE)
			continue;
		misfits = misfits << 1 | (is_outside || splits_word);
		if ((misfits & 1) && __builtin_popcountll(misfits) > allowed)
			return false;
	}
	return true;
}

bool generated_script_verify(struct generated_script *script, const GString *file,
			     const struct source_map *map, GError **error)
{
	g_autofree char *valid = g_utf8_make_valid(file->str, (gssize)file->len);
	glong length = 0;
	g_autofree gunichar2 *units = g_utf8_to_utf16(valid, -1, NULL, &length, NULL);
	size_t bom = length && *units == BOM_UNIT;
	size_t count = (size_t)length - bom;

	/* Node drops the mark from an ES module, but not from CommonJS. No map counts it. */
	script->starts_with_bom = bom && has_fingerprint(script, units, count + bom);
	if (!script->starts_with_bom && !has_fingerprint(script, units + bom, count))
		return fail(error, "the script's file is not the code that is running");
	return map_fits(map, units + bom, count) ||
	       fail(error, "it is stale, and does not fit the script");
}
