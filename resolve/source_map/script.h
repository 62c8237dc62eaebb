/* A script that a runtime has loaded and that names a source map, and whether a map fits it. */
#pragma once

#include "resolve/source_map/source_map.h"

/* This tells two builds apart, and costs little enough to be taken of every script. */
struct text_fingerprint {
	uint64_t length; /* in UTF-16 units */
	uint64_t hash;
};

struct generated_script {
	char *name; /* a path or a URL */
	struct text_fingerprint fingerprint;
	/* The runtime adds these to the places that it gives, the second only on the first line. */
	int32_t line_offset;
	int32_t column_offset;
	bool is_requested;

	/* Whoever loads the map has all of these to itself until it sets `is_loaded`. */
	GString *map_url; /* NULL if it was too long to keep */
	size_t url_size;
	struct source_map *map; /* or NULL */
	bool is_verified;	/* the map is known to be of this text */
	bool starts_with_bom;
	bool lacks_map;
	char *problem; /* or NULL */
	_Atomic bool is_loaded;
};

/* A fingerprint starts as zeros, and may be given the text in pieces of any size. */
void text_fingerprint_add(struct text_fingerprint *fingerprint, const gunichar2 *units,
			  size_t count);

/* Takes over the URL. Any thread may take and drop a reference. */
struct generated_script *generated_script_new(const char *name, GString *map_url);
struct generated_script *generated_script_ref(struct generated_script *script);
void generated_script_unref(struct generated_script *script);
void generated_script_drop_url(struct generated_script *script);

/* Fails unless the text of the script's file is what was loaded, and the map is of that text. */
bool generated_script_verify(struct generated_script *script, const GString *file,
			     const struct source_map *map, GError **error);
