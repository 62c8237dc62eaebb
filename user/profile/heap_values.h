/* Makes of a heap profile the plain ones that views show, and cuts it by the times of birth. */
#pragma once

#include "user/profile/profile.h"

/* Tells whether the type is one of the four of a heap profile. */
bool is_heap_value(const char *type);

/* The same for the two that count only what is in use. */
bool is_live_value(const char *type);

/*
 * Gives a profile of one of those types, without a heap. Each sample's times are its objects'
 * births. Only objects that a full collection has proved alive are in use.
 */
struct profile *heap_values(const struct profile *profile, const char *type);

/* The part of each sample that is in use, by the sample's number. The caller frees it. */
struct sample *heap_live_samples(const struct profile *profile);

/* Keeps the objects born from `since` up to but not including `until`, with their later fates. */
void heap_keep_births(struct profile *profile, uint64_t since, uint64_t until);
