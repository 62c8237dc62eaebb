/*
 * Follows sampled objects from birth to death, for a profile from heap_profile_new. A source calls
 * heap_add_process, then these functions and heap_add_collection as it hears from the runtime, and
 * last heap_finish. `id` is the source's own name for an object, unique in its process.
 */
#pragma once

#include "user/profile/heap_profile.h"

struct birth {
	uint32_t stack; /* with the class, if it is known, as a marker frame at the leaf */
	uint32_t thread;
	uint64_t from; /* the two are equal if the moment is known */
	uint64_t by;
	uint64_t interval; /* the mean by which it was sampled; 0 for the profile's period */
	uint64_t size;	   /* of the object itself */
	uint64_t
		bytes; /* that it stands for; 0 for what Poisson sampling at the interval implies */
};

/* Adds the object to the profile's samples. An id that is being followed is ignored. */
void heap_note_birth(struct profile *profile, uint32_t process, uint64_t id, struct birth birth);

/*
 * The last collection that started by `time` freed the object, so add that collection first. An id
 * that is not being followed is ignored.
 */
void heap_note_death(struct profile *profile, uint32_t process, uint64_t id, uint64_t time);

/* The same, for a runtime that knows when the object was last alive, or 0, and when it was dead. */
void heap_note_death_between(struct profile *profile, uint32_t process, uint64_t id,
			     uint64_t alive_at, uint64_t dead_by);

/* Gives the object as it was born, or NULL. It is valid until the profile next changes. */
const struct cohort *heap_followed(const struct profile *profile, uint32_t process, uint64_t id);

/*
 * Of the objects that have not died, those born before the last full collection started are alive,
 * and the fate of the others is unknown. So note all of that collection's deaths first.
 */
void heap_finish(struct profile *profile);
