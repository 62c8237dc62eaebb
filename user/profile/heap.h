/*
 * What -e heap adds to a profile: when the sampled objects were born and died, and the collections
 * that showed it. The profile's own samples are all that was allocated. A class is a marker frame
 * at the leaf, as under -e alloc. heap_tracking.h fills this in, and heap_values.h makes the plain
 * profile that views show.
 *
 * All times are CLOCK_REALTIME, in whole microseconds.
 */
#pragma once

#include "resolve/base/base.h"
#include "user/profile/intern_table.h"

#define NO_REFERENCE 0
#define ANY_SAMPLE UINT32_MAX
#define LIVE_BYTES "inuse_space"
#define LIVE_OBJECTS "inuse_objects"
#define ALLOCATED_OBJECTS "alloc_objects"
/* Past this many cohorts besides one for each sample, a recording's times get coarser. */
#define MAX_REPEATED_COHORTS 400000

enum collection_kind {
	COLLECTION_PARTIAL, /* it shows some deaths, and proves no object alive */
	COLLECTION_YOUNG,   /* what it frees was alive at the collection before, or born since */
	COLLECTION_FULL,    /* what was born before its start and is not freed by it is alive */
};

struct collection {
	uint64_t start;
	uint64_t end;
	enum collection_kind kind;
};

/* One process in one recording. Merged recordings of a process stay apart. */
struct heap_process {
	uint32_t pid;
	GArray *collections;  /* by start */
	uint64_t pause;	      /* nanoseconds for which the search for retainers stopped it */
	bool has_retainers;   /* they were searched for */
	GHashTable *followed; /* while recording: followed_object, by id */
};

/* Sampled objects that share a sample, an interval of birth and an interval of death. */
struct cohort {
	uint32_t sample;
	uint32_t process;
	uint64_t born_from;
	uint64_t born_by;
	uint64_t alive_at; /* the start of the last collection that proved them alive, or 0 */
	uint64_t dead_by;  /* the end of the collection that freed them, or 0 */
	uint64_t count;	   /* of sampled objects; the next two are what those stand for */
	uint64_t bytes;
	uint64_t objects;
};

struct followed_object {
	uint64_t id;
	struct cohort cohort;
};

enum fate {
	FATE_ALIVE,
	FATE_DEAD,
	FATE_UNKNOWN, /* no full collection has started since they were born */
};

/* A node in the tree of paths. Numbers start at 1, and a parent comes before its children. */
struct reference {
	uint32_t parent;      /* NO_REFERENCE at a root */
	uint32_t is_repeated; /* the path came back to this step, as it does in a linked list */
	const char *holder;
	const char *field;
};

/* Objects of one class that are held along one path. */
struct retainer {
	uint32_t reference; /* the path's last step; NO_REFERENCE if none was found */
	uint32_t sample;    /* where they were allocated, or ANY_SAMPLE if that is not known */
	const char *class;
	uint64_t objects;
	uint64_t bytes;
};

struct heap {
	GArray *processes;
	struct intern_table cohorts;
	uint64_t time_step; /* 0, or by how much an interval may have been widened at each end */
	struct intern_table references; /* see retainers.h */
	struct intern_table retainers;
	bool has_wider_retainers; /* a filter has dropped survivors, but could not drop their paths
				   */
	double objects_left_over; /* from rounding */
};

struct heap *heap_new(void);
void heap_free(struct heap *heap);

/* Gives the number by which the other functions know the process. */
uint32_t heap_add_process(struct heap *heap, uint32_t pid);

/* One that starts before the process's last one is put in its place. */
void heap_add_collection(struct heap *heap, uint32_t process, struct collection collection);

void heap_join_cohort(struct heap *heap, struct cohort cohort);

/* Widens the intervals, and forgets collections, until there are at most this many cohorts. */
void heap_coarsen(struct heap *heap, uint64_t max_count);

/* Their starts, as uint64_t. The caller frees the array. */
GArray *heap_full_collections(const struct heap_process *process);

static inline struct heap_process *heap_process(const struct heap *heap, uint32_t number)
{
	return &g_array_index(heap->processes, struct heap_process, number);
}

static inline const struct collection *heap_collection(const struct heap_process *process,
						       uint32_t number)
{
	return &g_array_index(process->collections, struct collection, number);
}

/* How many of the process's collections started before the time. */
uint32_t collections_before(const struct heap_process *process, uint64_t time);

static inline uint32_t heap_cohort_count(const struct heap *heap)
{
	return intern_table_count(&heap->cohorts);
}

static inline const struct cohort *heap_cohort(const struct heap *heap, uint32_t number)
{
	return intern_table_at(&heap->cohorts, number);
}

static inline enum fate cohort_fate(const struct cohort *cohort)
{
	if (cohort->dead_by)
		return FATE_DEAD;
	return cohort->alive_at ? FATE_ALIVE : FATE_UNKNOWN;
}
