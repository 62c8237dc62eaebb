/* Finds, reads and checks the source map of a target's script. One thread uses a loader. */
#pragma once

#include "resolve/source_map/script.h"

struct map_loader;

/* The process that runs a script. */
struct script_owner {
	int root_fd;
	uint32_t uid;
	uint64_t started_at; /* CLOCK_REALTIME */
};

struct map_loader *map_loader_new(void);
void map_loader_free(struct map_loader *loader);

/* Maps are kept until this, so that the workers of one program share theirs. */
void map_loader_forget(struct map_loader *loader);

/* Gives the script its map or its problem. */
void map_loader_load(struct map_loader *loader, struct generated_script *script,
		     const struct script_owner *owner);
