#include "user/profile/original_places.h"

#include <inttypes.h>

#include "resolve/names/jit_names.h"
#include "resolve/source_map/original_names.h"
#include "resolve/source_map/urls.h"
#include "user/profile/code_versions.h"
#include "user/profile/columns.h"

#define ANONYMOUS_NAME "(anonymous)"
#define MAPPED_MARK " => "
#define GENERATED_PREFIX "generated:"
#define NO_PLACE UINT64_MAX
#define MAX_MISFIT_PERCENT 15

bool function_has_generated_place(const struct function *function)
{
	return function_column(function) && !strstr(function->raw_name, MAPPED_MARK);
}

static uint64_t place_in_script(const struct script_map *map, uint64_t line, uint32_t column)
{
	int64_t own_line = (int64_t)MIN(line, UINT32_MAX) - 1 - map->line_offset;
	int64_t own_column = (int64_t)column - 1 - (own_line ? 0 : map->column_offset);

	if (!line || !column || own_line < 0 || own_line > INT32_MAX)
		return NO_PLACE;
	return generated_place((uint32_t)own_line, (uint32_t)CLAMP(own_column, 0, INT32_MAX));
}

static uint64_t place_of(const struct script_map *map, const struct function *function)
{
	return place_in_script(map, function->start_line, function_column(function));
}

static char *bare_name(const struct function *function)
{
	g_autofree char *place =
		g_strdup_printf(" %s:%" PRIu64, function->file, function->start_line);
	size_t length = function_name_length_to_line(function);
	char *name = g_strndup(function->name, length - MIN(length, strlen(place)));

	if (!strcmp(name, ANONYMOUS_NAME))
		*name = '\0';
	return name;
}

static struct source_line *line_of(const struct profile *profile, const GArray *frames, guint index)
{
	struct frame_number frame = g_array_index(frames, struct frame_number, index);

	return &g_array_index(profile->lines, struct source_line,
			      profile_location(profile, frame.location)->first_line + frame.line);
}

bool profile_fits_map(const struct profile *profile, const GArray *frames,
		      const struct script_map *map)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	size_t fitting = 0;
	size_t misfits = 0;
	size_t unmapped = 0;

	for (guint i = 0; i < frames->len; i++) {
		const struct function *function =
			profile_function(profile, line_of(profile, frames, i)->function);
		uint64_t place = place_of(map, function);

		if (!place || !g_hash_table_add(seen, (void *)function))
			continue;
		if (!source_map_find(map->map, place)) {
			unmapped++;
			continue;
		}

		g_autofree char *name = bare_name(function);
		struct original_name original = original_name_at(map->map, place, name);

		++*(original.fits ? &fitting : &misfits);
		g_free(original.name);
	}
	return (fitting || !unmapped) && 100 * misfits <= MAX_MISFIT_PERCENT * (fitting + misfits);
}

static uint32_t add_original(struct profile *profile, const struct function *generated,
			     const char *name, const char *file, uint32_t line, uint32_t column)
{
	g_autofree char *placed = jit_name_with_place(name, file, line);
	g_autofree char *raw_name =
		g_strdup_printf("%s" MAPPED_MARK "%s:%u", generated->raw_name, placed, column);

	return profile_add_function(profile, (struct function){ .name = placed,
								.raw_name = raw_name,
								.file = file,
								.start_line = line });
}

/* A loader such as tsx runs the generated code under the name of its source. */
static bool has_name_of_source(const struct source_map *map, const struct function *function)
{
	g_autofree char *path = url_to_path(function->file);

	return map->sources->len == 1 && !g_strcmp0(source_map_source(map, 0)->path, path);
}

static uint32_t map_function(struct profile *profile, const struct script_map *map, uint32_t number)
{
	struct function function = *profile_function(profile, number);
	uint64_t place = place_of(map, &function);
	const struct segment *segment = source_map_find(map->map, place);
	g_autofree char *name = bare_name(&function);

	/* A script's top level is in every one of its sources. */
	if (!place && !*name) {
		const char *only =
			map->map->sources->len == 1 ? source_map_source(map->map, 0)->path : NULL;

		return only ? add_original(profile, &function, name, only, 1, 1) : number;
	}

	g_autofree char *original = segment ? original_name_at(map->map, place, name).name : NULL;

	if (original)
		return add_original(profile, &function, original,
				    source_map_source(map->map, segment->source)->path,
				    segment->line + 1, segment->column + 1);
	if (!has_name_of_source(map->map, &function))
		return number;

	g_autofree char *file =
		g_strconcat(GENERATED_PREFIX, source_map_source(map->map, 0)->path, NULL);

	return add_original(profile, &function, name, file, (uint32_t)function.start_line,
			    function_column(&function));
}

/* A line in another file is of a function that a minifier has merged into this one. */
static void map_line(struct profile *profile, const struct script_map *map,
		     struct source_line *line, uint32_t mapped)
{
	const struct segment *segment =
		source_map_find(map->map, place_in_script(map, line->line, line->column));
	struct function function = *profile_function(profile, mapped);

	if (mapped == line->function)
		return;
	*line = (struct source_line){ .function = mapped };
	if (!segment)
		return;
	function.file = source_map_source(map->map, segment->source)->path;
	if (strcmp(function.file, profile_function(profile, mapped)->file) != 0)
		line->function = profile_add_function(profile, function);
	line->line = segment->line + 1;
	line->column = segment->column + 1;
}

static void move_version(struct profile *profile, uint32_t location, uint32_t function)
{
	struct code_version old =
		*profile_version(profile, profile_location(profile, location)->version);
	struct code_version *version =
		profile_set_version(profile, location,
				    (struct code_version){ .start = old.start,
							   .size = old.size,
							   .module = old.module,
							   .function = function });

	if (version->bytes || !old.bytes)
		return;
	version->bytes = g_bytes_ref(old.bytes);
	version->processor = old.processor;
	version->targets = old.targets ? g_array_copy(old.targets) : NULL;
}

void profile_apply_map(struct profile *profile, const GArray *frames, const struct script_map *map)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL); /* numbers + 1 */

	for (guint i = 0; i < frames->len; i++) {
		struct frame_number frame = g_array_index(frames, struct frame_number, i);
		const struct location *location = profile_location(profile, frame.location);
		struct source_line *line = line_of(profile, frames, i);
		void *key = GUINT_TO_POINTER(line->function);
		uint32_t mapped = GPOINTER_TO_UINT(g_hash_table_lookup(functions, key));

		if (!mapped &&
		    !function_has_generated_place(profile_function(profile, line->function)))
			continue;
		if (!mapped) {
			mapped = map_function(profile, map, line->function) + 1;
			g_hash_table_insert(functions, key, GUINT_TO_POINTER(mapped));
		}
		map_line(profile, map, line, mapped - 1);
		if (location->version && frame.line + 1 == location->line_count)
			move_version(profile, frame.location, mapped - 1);
	}
}
