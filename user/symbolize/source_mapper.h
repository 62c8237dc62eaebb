/*
 * Applies source maps to a profile that is being recorded. A thread of its own reads them, since
 * a map can be large and its file system slow. Until then a frame has its generated place.
 */
#pragma once

#include "resolve/source_map/script.h"
#include "user/process/process.h"
#include "user/profile/original_places.h"

struct source_mapper;

/* It is passed a kind, "warning" or "hint", a subject and a sentence. */
typedef void map_note_function(void *context, const char *kind, const char *subject,
			       const char *text);

struct source_mapper *source_mapper_new(map_note_function *note, void *context);
void source_mapper_free(struct source_mapper *mapper);

void source_mapper_request(struct source_mapper *mapper, struct process *process,
			   struct generated_script *script, struct frame_number frame);

/* True if every map has been read by then. */
bool source_mapper_wait(struct source_mapper *mapper, uint64_t max_wait);

/* Applies the maps that have been read. */
void source_mapper_collect(struct source_mapper *mapper, struct profile *profile);

/* The same after a wait, but it then drops the other requests. */
void source_mapper_finish_profile(struct source_mapper *mapper, struct profile *profile,
				  uint64_t max_wait);

/* Takes what profile_shrink has given. */
void source_mapper_renumber(struct source_mapper *mapper, const uint32_t *locations);
