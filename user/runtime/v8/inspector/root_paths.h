/* The path of references that best explains why an object in a snapshot is alive. */
#pragma once

#include "user/profile/retainers.h"
#include "user/runtime/v8/inspector/snapshot.h"

struct root_paths;

struct root_paths *root_paths_new(const struct heap_graph *graph);
void root_paths_free(struct root_paths *paths);

/* Returns the path's last reference in the profile, or NO_REFERENCE if no root leads there. */
uint32_t root_paths_add(const struct root_paths *paths, struct profile *profile, uint32_t node);

/* It never tells the contents of a string, a number or a regular expression. */
char *node_class(const struct heap_graph *graph, uint32_t node);

typedef struct root_paths root_paths_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(root_paths_t, root_paths_free)
