/* --source-maps: applies maps that were not deployed to the profiles that are read. */
#pragma once

#include "user/profile/profile.h"

struct map_directory;

struct map_directory *map_directory_open(const char *path, GError **error);

/* Warns of each map that is bad or does not fit. */
void map_directory_apply(struct map_directory *directory, struct profile *profile);

/* Warns if there was no map for any script. */
void map_directory_close(struct map_directory *directory);
