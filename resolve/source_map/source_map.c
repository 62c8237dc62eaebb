#include "resolve/source_map/source_map.h"

#include <errno.h>
#include <json.h>

#include "resolve/source_map/urls.h"

#define MAX_SEGMENTS 8000000
/* json-c holds the whole file, and takes about eight times as much for an object as for a string.
 */
#define MAX_VALUES 2000000
#define VALUES_IN_OBJECT 8
#define MAX_NAME_SIZE KIB
#define MAX_PATHS_SIZE (16 * MIB) /* every source repeats the root and the base */
#define GUARD_PREFIX ")]}"
#define VLQ_MORE 32
#define VLQ_BITS 5
#define MAX_VLQ_SHIFT 30

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

enum field {
	GENERATED_COLUMN,
	SOURCE,
	LINE,
	COLUMN,
	NAME,
	FIELD_COUNT
};

/* A plain map is one section, at the start. */
struct section {
	int64_t line;
	int64_t column; /* of its first line */
	uint32_t first_source;
	uint32_t first_name;
};

struct parser {
	struct source_map *map;
	const char *base;
	size_t paths_size;
	size_t texts_size;
	GError **error;
};

static _Atomic size_t total_size;

static json_object *member(const json_object *object, const char *name, json_type type)
{
	json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, type) ? value : NULL;
}

static size_t length_of(const json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static const char *string_at(const json_object *array, size_t index)
{
	json_object *value = array ? json_object_array_get_idx(array, index) : NULL;

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static int base64_digit(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return letter - 'A';
	if (letter >= 'a' && letter <= 'z')
		return letter - 'a' + 26;
	if (letter >= '0' && letter <= '9')
		return letter - '0' + 52;
	return letter == '+' ? 62 : letter == '/' ? 63 : -1;
}

/* Adds a base64 VLQ to a field, which must stay within 31 bits. */
static bool add_delta(const char **next, int64_t *field)
{
	int64_t value = 0;
	int digit = VLQ_MORE;

	for (int shift = 0; digit & VLQ_MORE; shift += VLQ_BITS) {
		digit = base64_digit(**next);
		if (digit < 0 || shift > MAX_VLQ_SHIFT)
			return false;
		value |= (int64_t)(digit & (VLQ_MORE - 1)) << shift;
		++*next;
	}
	*field += value & 1 ? -(value >> 1) : value >> 1;
	return *field >= 0 && *field <= INT32_MAX;
}

static bool read_segment(const struct source_map *map, const struct section *section,
			 const char **next, int64_t *fields, struct segment *segment)
{
	size_t count = 0;

	for (; **next && **next != ',' && **next != ';'; count++) {
		if (count == FIELD_COUNT || !add_delta(next, &fields[count]))
			return false;
	}
	*segment = (struct segment){ .source = NO_SOURCE, .name = NO_NAME };
	if (count == 1)
		return true;
	if (count <= COLUMN || section->first_source + fields[SOURCE] >= map->sources->len)
		return false;
	segment->source = section->first_source + (uint32_t)fields[SOURCE];
	segment->line = (uint32_t)fields[LINE];
	segment->column = (uint32_t)fields[COLUMN];
	if (!source_map_source(map, segment->source)->path)
		segment->source = NO_SOURCE;
	if (count == FIELD_COUNT && section->first_name + fields[NAME] < map->names->len)
		segment->name = section->first_name + (uint32_t)fields[NAME];
	return true;
}

static bool add_segment(struct parser *parser, struct segment segment, int64_t line, int64_t column)
{
	if (line > INT32_MAX || column > INT32_MAX)
		return fail(parser->error, "it has a place that is out of range");
	if (parser->map->segments->len == MAX_SEGMENTS)
		return fail(parser->error, "it has over %d segments", MAX_SEGMENTS);
	segment.place = generated_place((uint32_t)line, (uint32_t)column);
	g_array_append_val(parser->map->segments, segment);
	return true;
}

static bool read_mappings(struct parser *parser, const struct section *section, const char *next)
{
	int64_t fields[FIELD_COUNT] = { 0 };
	struct segment segment;

	for (int64_t line = 0; *next;) {
		if (*next == ';') {
			line++;
			fields[GENERATED_COLUMN] = 0;
		}
		if (*next == ';' || *next == ',') {
			next++;
			continue;
		}
		if (!read_segment(parser->map, section, &next, fields, &segment))
			return fail(parser->error, "its mappings are corrupt");
		if (!add_segment(parser, segment, section->line + line,
				 fields[GENERATED_COLUMN] + (line ? 0 : section->column)))
			return false;
	}
	return true;
}

static char *path_of_source(struct parser *parser, const char *root, const char *source)
{
	bool is_absolute = *source == '/' || strstr(source, "://");
	const char *prefix = is_absolute ? "" : root;
	const char *slash = *prefix && prefix[strlen(prefix) - 1] != '/' ? "/" : "";
	g_autofree char *rooted = g_strconcat(prefix, slash, source, NULL);

	parser->paths_size += strlen(parser->base) + strlen(rooted);
	return url_resolve(parser->base, rooted);
}

static bool read_sources(struct parser *parser, const json_object *saved)
{
	const json_object *sources = member(saved, "sources", json_type_array);
	const json_object *texts = member(saved, "sourcesContent", json_type_array);
	const char *root = json_object_get_string(member(saved, "sourceRoot", json_type_string));

	for (size_t i = 0; i < length_of(sources); i++) {
		const char *name = string_at(sources, i);
		struct original_source source = {
			.path = name ? path_of_source(parser, root ?: "", name) : NULL,
			.text = g_strdup(string_at(texts, i)),
		};

		g_array_append_val(parser->map->sources, source);
		parser->texts_size += sizeof(source) + (source.text ? strlen(source.text) : 0);
		if (parser->paths_size > MAX_PATHS_SIZE ||
		    (source.path && strlen(source.path) > PATH_MAX))
			return fail(parser->error, "the names of its sources are too long");
	}
	return true;
}

static void read_names(struct parser *parser, const json_object *names)
{
	for (size_t i = 0; i < length_of(names); i++) {
		const char *name = string_at(names, i) ?: "";
		size_t size = strnlen(name, MAX_NAME_SIZE);

		g_ptr_array_add(parser->map->names, g_strndup(name, size));
		parser->texts_size += size + 4 * sizeof(char *);
	}
}

static bool read_section(struct parser *parser, const json_object *saved, struct section section)
{
	json_object *mappings = member(saved, "mappings", json_type_string);

	if (!mappings)
		return fail(parser->error, "it has no mappings");
	section.first_source = parser->map->sources->len;
	section.first_name = parser->map->names->len;
	read_names(parser, member(saved, "names", json_type_array));
	return read_sources(parser, saved) &&
	       read_mappings(parser, &section, json_object_get_string(mappings));
}

/* json-c's limit on depth bounds the recursion. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_map(struct parser *parser, const json_object *saved, struct section outer)
{
	const json_object *sections = member(saved, "sections", json_type_array);

	if (json_object_get_int(json_object_object_get(saved, "version")) != 3)
		return fail(parser->error, "it is not a source map of version 3");
	if (!sections)
		return read_section(parser, saved, outer);
	for (size_t i = 0; i < length_of(sections); i++) {
		const json_object *entry = json_object_array_get_idx(sections, i);
		const json_object *offset = member(entry, "offset", json_type_object);
		const json_object *inner = member(entry, "map", json_type_object);
		int line = json_object_get_int(member(offset, "line", json_type_int));
		int column = json_object_get_int(member(offset, "column", json_type_int));
		struct section section = { .line = outer.line + line,
					   .column = column + (line ? 0 : outer.column) };

		if (!offset || !inner || line < 0 || column < 0)
			return fail(parser->error, "its section %zu has no offset or no map",
				    i + 1);
		/* The last segment of the section before ends here. */
		if (!add_segment(parser, (struct segment){ .source = NO_SOURCE, .name = NO_NAME },
				 section.line, section.column) ||
		    !read_map(parser, inner, section))
			return false;
	}
	return true;
}

/* json-c also takes comments and single quotes, behind which this count would lose its way. */
static bool is_small_json(const char *text, size_t size)
{
	size_t values = 0;

	for (size_t i = 0; i < size; i++) {
		if (text[i] == '\'' || text[i] == '/')
			return false;
		values += text[i] == '{' || text[i] == '[' ? VALUES_IN_OBJECT : text[i] == ',';
		if (text[i] != '"')
			continue;
		for (i++; i < size && text[i] != '"'; i++)
			i += text[i] == '\\';
	}
	return values <= MAX_VALUES;
}

static bool starts_with(const char *text, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

static json_object *parse_json(const char *text, size_t size, GError **error)
{
	g_autoptr(json_tokener) tokener = json_tokener_new();
	size_t start = starts_with(text, size, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	json_object *saved = NULL;

	if (starts_with(text + start, size - start, GUARD_PREFIX)) {
		while (start < size && text[start] != '\n' && text[start] != '{')
			start++;
	}
	if (size <= MAX_SOURCE_MAP_SIZE && is_small_json(text + start, size - start))
		saved = json_tokener_parse_ex(tokener, text + start, (int)(size - start));
	if (saved)
		return saved;
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		fail(error, "it is cut short");
	else if (json_tokener_get_error(tokener) != json_tokener_success)
		fail(error, "it is not JSON in UTF-8");
	else
		fail(error, "it is not plain JSON, or has over 64 MiB or %d values", MAX_VALUES);
	return NULL;
}

static void clear_source(void *data)
{
	struct original_source *source = data;

	g_free(source->path);
	g_free(source->text);
	g_clear_pointer(&source->line_starts, g_array_unref);
}

static void sort_segments(GArray *segments)
{
	const struct segment *all = (const struct segment *)segments->data;
	guint sorted = 1;

	while (sorted < segments->len && all[sorted - 1].place <= all[sorted].place)
		sorted++;
	if (sorted < segments->len)
		g_array_sort(segments, compare_leading_u64);
}

struct source_map *source_map_parse(const char *text, size_t size, const char *base, GError **error)
{
	g_autoptr(json_object) saved = parse_json(text, size, error);
	g_autoptr(source_map_t) map = g_atomic_rc_box_new0(struct source_map);
	struct parser parser = { .map = map, .base = base, .error = error };

	map->segments = g_array_new(FALSE, FALSE, sizeof(struct segment));
	map->sources = g_array_new(FALSE, FALSE, sizeof(struct original_source));
	map->names = g_ptr_array_new_with_free_func(g_free);
	g_array_set_clear_func(map->sources, clear_source);
	if (!saved || !read_map(&parser, saved, (struct section){ 0 }))
		return NULL;
	sort_segments(map->segments);
	map->size =
		map->segments->len * sizeof(struct segment) + parser.paths_size + parser.texts_size;
	total_size += map->size;
	return g_steal_pointer(&map);
}

struct source_map *source_map_ref(struct source_map *map)
{
	return g_atomic_rc_box_acquire(map);
}

static void clear_map(void *data)
{
	struct source_map *map = data;

	total_size -= map->size;
	g_array_unref(map->segments);
	g_array_unref(map->sources);
	g_ptr_array_unref(map->names);
}

void source_map_unref(struct source_map *map)
{
	g_atomic_rc_box_release_full(map, clear_map);
}

void source_map_add_text(struct source_map *map, struct original_source *source, char *text)
{
	source->text = text;
	map->size += strlen(text);
	total_size += strlen(text);
}

size_t source_maps_size(void)
{
	return total_size;
}

const struct segment *source_map_find(const struct source_map *map, uint64_t place)
{
	const struct segment *segment = last_in_array_at_or_below(map->segments, place);

	return segment && segment->place >> 32 == place >> 32 && segment->source != NO_SOURCE
		       ? segment
		       : NULL;
}

GString *read_whole_file(int fd, GError **error)
{
	struct stat status;

	if (!file_status(fd, &status)) {
		fail(error, "%s", g_strerror(errno));
		return NULL;
	}
	if ((uint64_t)status.st_size > MAX_SOURCE_MAP_SIZE) {
		fail(error, "it is larger than 64 MiB");
		return NULL;
	}

	g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), (gsize)status.st_size);

	if (read_at(fd, 0, text->str, text->len))
		return g_steal_pointer(&text);
	fail(error, "it could not be read to its end");
	return NULL;
}
