/*
 * Improves the names of native locations from debug files, on a thread of its own: reading DWARF
 * or asking a server can take seconds.
 */
#pragma once

#include "user/process/process.h"
#include "user/profile/profile.h"

struct refiner;

struct refiner *refiner_new(bool asks_debuginfod, enum dwarf_use dwarf);
void refiner_free(struct refiner *refiner);

/* Puts into the profile what gets ready within a time. True if that was all. */
bool refiner_wait(struct refiner *refiner, struct profile *profile, uint64_t max_wait);

/* The same, but it then drops the other requests. */
void refiner_finish_profile(struct refiner *refiner, struct profile *profile, uint64_t max_wait);

/* The location must have its name from the file's own symbols already, if has_symbol. */
void refiner_request(struct refiner *refiner, struct process *process, struct mapped_file *file,
		     uint32_t location, uint64_t address, bool has_symbol);

/* Puts what is ready into the profile. */
void refiner_collect(struct refiner *refiner, struct profile *profile);
