/* A source map, as ECMA-426 defines it. Lines and columns count from 0, columns in UTF-16 units. */
#pragma once

#include "resolve/base/base.h"

#define MAX_SOURCE_MAP_SIZE (64 * MIB)
#define NO_SOURCE UINT32_MAX
#define NO_NAME UINT32_MAX

/* The generated code from this place to the next segment came from that place in a source. */
struct segment {
	uint64_t place;	 /* see generated_place */
	uint32_t source; /* or NO_SOURCE */
	uint32_t line;
	uint32_t column;
	uint32_t name; /* or NO_NAME */
};

struct original_source {
	char *path;	     /* or a URL; NULL if the map does not say */
	char *text;	     /* or NULL */
	GArray *line_starts; /* uint32_t; made when first needed */
};

struct source_map {
	GArray *segments; /* by place */
	GArray *sources;
	GPtrArray *names;
	size_t size; /* in memory */
};

static inline uint64_t generated_place(uint32_t line, uint32_t column)
{
	return (uint64_t)line << 32 | column;
}

static inline struct original_source *source_map_source(const struct source_map *map,
							uint32_t number)
{
	return &g_array_index(map->sources, struct original_source, number);
}

/* Sources are resolved against `base`, the map's own path or URL. */
struct source_map *source_map_parse(const char *text, size_t size, const char *base,
				    GError **error);

/* Any thread may take and drop a reference. */
struct source_map *source_map_ref(struct source_map *map);
void source_map_unref(struct source_map *map);

typedef struct source_map source_map_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_map_t, source_map_unref)

/* Takes over the text of a source that has none. */
void source_map_add_text(struct source_map *map, struct original_source *source, char *text);

/* The memory of all the maps that exist. */
size_t source_maps_size(void);

/* Gives NULL for code that came from no source. */
const struct segment *source_map_find(const struct source_map *map, uint64_t place);

/* Reads all of a map, a script or a source, up to MAX_SOURCE_MAP_SIZE. */
GString *read_whole_file(int fd, GError **error);
