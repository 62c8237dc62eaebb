/* What keeps the survivors of a heap profile alive: paths of references from the roots. */
#pragma once

#include "user/profile/profile.h"

/* A longer path loses its middle. */
#define MAX_PATH_LENGTH 64

/* One step from a root towards an object. Names only: never an index, a key or a value. */
struct path_step {
	const char *holder; /* a class; or, in the first step, the kind of root */
	const char *field;  /* or NULL; "[]" for any element */
};

/* Gives the last step's number. It takes any strings, and folds the steps that repeat. */
uint32_t retainers_add_path(struct profile *profile, const struct path_step *steps, size_t count);

/* These take any strings. Equal retainers are summed. */
uint32_t retainers_add_reference(struct profile *profile, struct reference reference);
void retainers_add(struct profile *profile, struct retainer retainer);

/* Call it once for each search, also for one that found nothing. */
void retainers_note_pause(struct profile *profile, uint32_t process, uint64_t nanoseconds);

void retainers_copy(struct profile *into, const struct profile *from, const uint32_t *numbers);

static inline const struct reference *heap_reference(const struct heap *heap, uint32_t number)
{
	return intern_table_at(&heap->references, number - 1);
}

static inline const struct retainer *heap_retainer(const struct heap *heap, uint32_t number)
{
	return intern_table_at(&heap->retainers, number);
}
