/*
 * Improves the names of native locations from debug files, on a thread of its own: reading DWARF
 * or asking a server can take seconds.
 */
#pragma once

#include "user/process/process.h"
#include "user/profile/profile.h"

struct debug_names;

struct debug_names *debug_names_new(bool asks_debuginfod, enum dwarf_use dwarf);
void debug_names_free(struct debug_names *debug_names);

/* Puts into the profile what gets ready within a time. True if that was all. */
bool debug_names_wait(struct debug_names *debug_names, struct profile *profile, uint64_t max_wait);

/* The same, but it then drops the other requests. */
void debug_names_finish_profile(struct debug_names *debug_names, struct profile *profile,
				uint64_t max_wait);

/* The location must have its name from the file's own symbols already, if has_symbol. */
void debug_names_request(struct debug_names *debug_names, struct process *process,
			 struct mapped_file *file, uint32_t location, uint64_t address,
			 bool has_symbol);

/* Puts what is ready into the profile. */
void debug_names_collect(struct debug_names *debug_names, struct profile *profile);

/* Takes what profile_shrink has given. */
void debug_names_renumber(struct debug_names *debug_names, const uint32_t *locations);
