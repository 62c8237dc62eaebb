/* The files of the pprof reader share this state. */
#pragma once

#include "profile.pb-c.h"
#include "user/format/input_budget.h"
#include "user/format/pprof/types.h"
#include "user/profile/profile.h"

/* Any number of functions and frames can share one string. */
#define MAX_STRING_SIZE (16 * KIB)
#define MAX_MICROSECONDS (INT64_MAX / MICROSECOND)

/* The profile's numbers + 1, by the file's ids. Nearly every file counts its ids up from 1. */
struct id_map {
	GArray *counted;
	GHashTable *others;
};

struct pprof_parts {
	struct profile *profile;
	GPtrArray *strings;
	struct id_map modules;
	struct id_map functions;
	struct id_map locations;
	GArray *samples; /* the profile's numbers + 1, in the file's order; 0 for an empty one */
	struct input_budget *budget;
	bool has_times;
	bool is_corrupt; /* or beyond a limit; either way the reading stops */
};

static inline bool pprof_spend(struct pprof_parts *parts, uint64_t cost)
{
	parts->is_corrupt |= !budget_spend(parts->budget, cost);
	return !parts->is_corrupt;
}

static inline void *pprof_new_message(const ProtobufCMessageDescriptor *descriptor)
{
	void *message = g_malloc(descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

struct id_map id_map_new(void);
void id_map_clear(struct id_map *map);

/* Gives the number + 1, or 0. */
uint32_t id_map_find(const struct id_map *map, uint64_t id);

/* An id that is 0 or taken marks the file as corrupt. */
void pprof_note_number(struct pprof_parts *parts, struct id_map *numbers, uint64_t id,
		       uint32_t number);

/* A bad id gives 0, and marks the file as corrupt. */
uint32_t pprof_number(struct pprof_parts *parts, const struct id_map *numbers, uint64_t id);

/* Adds jitprof's own field to the profile. */
void pprof_read_extras(struct pprof_parts *parts, const Pprof__Extras *extras);

void pprof_read_times(struct pprof_parts *parts, const struct sample_types *types,
		      const Pprof__SampleTimes *saved);

void pprof_read_heap(struct pprof_parts *parts, const Pprof__Heap *saved);

/* Builds that field, given the id in the file of each location. Free it with pprof_free_extras. */
Pprof__Extras *pprof_build_extras(const struct profile *profile, const uint32_t *location_ids);
void pprof_free_extras(Pprof__Extras *extras);

/* Gives NULL if there are none. The file must have the profile's samples in their order. */
Pprof__SampleTimes *pprof_build_times(const struct profile *profile);

/* The file must have the profile's samples in their order. */
Pprof__Heap *pprof_build_heap(const struct heap *heap);

/* Fails if the file starts as one of the formats that came before the protocol buffer. */
bool pprof_check_not_legacy(const uint8_t *bytes, size_t size, GError **error);
