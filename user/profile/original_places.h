/* Gives the frames of generated JavaScript their original names, files and lines. */
#pragma once

#include "resolve/source_map/source_map.h"
#include "user/profile/profile.h"

/* One of a location's functions. */
struct frame_number {
	uint32_t location;
	uint32_t line;
};

struct script_map {
	const struct source_map *map;
	/* The profile's places are off by these, the second only on the script's first line. */
	int64_t line_offset;
	int64_t column_offset;
};

/* Whether the function has a line and a column that no map has been applied to. */
bool function_has_generated_place(const struct function *function);

/* A weak test, for when the script is not at hand: the map has functions where the frames do. */
bool profile_fits_map(const struct profile *profile, const GArray *frames,
		      const struct script_map *map);

/* The frames are of one script. A function's raw name keeps its generated name and place. */
void profile_apply_map(struct profile *profile, const GArray *frames, const struct script_map *map);
