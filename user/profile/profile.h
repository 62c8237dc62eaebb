/* The model that every output is made from: named locations, a tree of stacks, and counts. */
#pragma once

#include "resolve/base/processor.h"
#include "resolve/names/tiers.h"
#include "user/profile/causes.h"
#include "user/profile/heap.h"
#include "user/profile/intern_table.h"
#include "user/profile/string_pool.h"

#define SHORT_CONTAINER_ID 12
#define EMPTY_STACK 0
#define TRUNCATED_NAME "[truncated]"
#define UNNAMED_JIT_NAME "[jit]"
#define RARE_STACKS_PREFIX "[rare stacks"
#define RARE_THREADS_NAME "[rare threads]"
#define ALLOCATED_BYTES "alloc_space"
/* In tables, the time of an [inlined] frame has a row for each caller, whose name follows this. */
#define INLINED_ROW_PREFIX INLINED_NAME " in "

/* Every string in these structures comes from profile_string, and is never NULL. */

enum module_kind {
	MODULE_NATIVE,
	MODULE_KERNEL,
	MODULE_JIT,
	MODULE_MARKER, /* of frames that stand for no code, such as [truncated] */
};

/* A segment of an ELF file at its link-time address, the kernel, or one tier of one runtime. */
struct module {
	const char *name;
	const char *build_id;
	uint64_t start;
	uint64_t limit;
	uint64_t offset;
	enum module_kind kind;	 /* this and the tier follow from the name */
	const struct tier *tier; /* MODULE_JIT */
};

struct function {
	const char *name;
	const char *raw_name; /* as the runtime or the linker wrote it, if that differs */
	const char *file;
	uint64_t start_line;
};

struct source_line {
	uint32_t function;
	uint32_t line;
	uint32_t column; /* from 1, or 0; a source map needs it */
};

struct location {
	uint64_t address;
	uint32_t module;
	uint32_t first_line; /* in profile->lines; the innermost inlined function is first */
	uint32_t line_count;
	uint32_t version; /* see code_versions.h */
};

struct stack_node {
	uint32_t caller;
	uint32_t location;
};

struct thread {
	uint32_t pid;
	uint32_t tid;
	const char *name;
	const char *process;
	const char *container;
	const char *cgroup;
	const char *state; /* in a wall profile */
	const char *service;
	const char *labels; /* all others; see labels.h */
	const char *runtime;
	bool has_run; /* perhaps only outside the span that the profile was cut to */
};

struct sample {
	uint32_t stack;
	uint32_t thread;
	uint64_t count;
	uint64_t value;	  /* in profile->value_unit */
	uint64_t objects; /* if the profile has an objects_type */
};

/* A timed_sample as a profile keeps it; see sample_times.h. */
struct stored_time {
	uint64_t time;
	uint64_t span;
	uint64_t value;
	uint64_t objects;
	uint32_t count;
	uint32_t number;
};

struct code_version {
	uint64_t start; /* in the same terms as its locations' addresses */
	uint64_t size;
	uint32_t module;
	uint32_t function;
	GBytes *bytes;		  /* or NULL */
	GArray *targets;	  /* of code_target, by address; or NULL */
	enum processor processor; /* of the bytes */
};

void code_version_clear(struct code_version *version);

/* A file from before samples had times has only these. */
struct timeline_entry {
	uint64_t step;		 /* since the epoch */
	const struct tier *tier; /* NULL for engine code */
	uint64_t count;		 /* in profile->value_unit */
};

/* These counters cannot be derived from the samples themselves. */
struct quality {
	uint64_t taken;
	uint64_t lost;
	uint64_t degraded;
	uint64_t ambiguous;
	uint64_t skipped_entries;
	uint64_t by_cause[CAUSE_COUNT];
};

/* These sum up all that was added. Each stops at UINT64_MAX, so that an overflow shows. */
struct sums {
	uint64_t count;
	uint64_t value;
	uint64_t objects;
	uint64_t timed; /* the part of `count` that has times */
	uint64_t timeline;
};

/* What the numbers of a profile's samples mean. Types and units are pprof's words. */
struct value_columns {
	const char *type; /* of a sample's value, by which views weigh it */
	const char *unit;
	const char *objects_type;  /* of a sample's objects, or NULL if it has none */
	const char *period_type;   /* NULL for the same as `type` */
	const char *share_heading; /* above each process's share; NULL for "Share" */
	bool is_thread_time;	   /* a sample stands for one period of a thread's time */
};

struct indexed_location {
	uint64_t address;
	uint64_t hash; /* of its module and lines */
	uint32_t number;
};

struct time_range {
	uint64_t start;
	uint64_t end;
};

struct profile {
	struct string_pool strings;
	const char *empty_string;
	struct intern_table modules;
	struct intern_table tier_modules; /* so that a tier's module is named once */
	struct intern_table functions;
	GArray *lines;
	GArray *locations;
	struct intern_table location_index; /* by which merged profiles share locations */
	uint32_t indexed_locations;
	struct intern_table stacks;
	struct intern_table threads;
	struct intern_table samples;
	GArray *times;		      /* of stored_time */
	GArray *latest_times;	      /* by sample */
	struct intern_table versions; /* of code_version */
	struct intern_table timeline; /* of timeline_entry */
	struct heap *heap;	      /* of -e heap, or NULL; see heap.h */

	/* These come from struct value_columns. */
	const char *value_type;
	const char *value_unit;
	const char *objects_type;
	const char *period_type;
	const char *share_heading;
	bool is_thread_time;

	uint32_t processors; /* a bit for each that it was recorded on; 0 if it does not tell */
	uint64_t period;
	uint64_t started_at; /* CLOCK_REALTIME */
	uint64_t duration;
	GArray *merged_ranges; /* of time_range, apart and in order; NULL before a merge */
	uint64_t time_step;    /* 0, or how far off a time may be since they were coarsened */
	struct quality quality;
	struct sums sums;
	uint64_t file_size;    /* of the files that it was read from */
	uint32_t times_shrunk; /* each time, all numbers and strings change; see shrink.h */
};

static inline uint64_t saturating_add(uint64_t first, uint64_t second)
{
	return first > UINT64_MAX - second ? UINT64_MAX : first + second;
}

/* Each sum stops at UINT64_MAX. */
void quality_add(struct quality *into, const struct quality *from);

struct profile *profile_new_with_columns(const struct value_columns *columns);

/* A file names only a type and a unit, so this takes the rest from a table of well-known types. */
struct profile *profile_new(const char *value_type, const char *value_unit);
void profile_free(struct profile *profile);

typedef struct profile profile_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_t, profile_free)

/* The memory that is in use, without machine code. */
size_t profile_size(const struct profile *profile);

/* The profile's one copy of the text, as valid UTF-8. NULL gives "". */
const char *profile_string(struct profile *profile, const char *text);

/* These take any strings, and give the number of the equal element if there is one. */
uint32_t profile_add_module(struct profile *profile, struct module module);
uint32_t profile_add_kernel_module(struct profile *profile);
uint32_t profile_add_marker_module(struct profile *profile);
uint32_t profile_add_jit_module(struct profile *profile, const struct tier *tier);
uint32_t profile_add_function(struct profile *profile, struct function function);
uint32_t profile_add_thread(struct profile *profile, struct thread thread);
uint32_t profile_add_call(struct profile *profile, uint32_t caller, uint32_t location);
uint32_t profile_add_sample(struct profile *profile, struct sample sample);

/* Adds a sample to any table of samples, or to the one there with its stack and thread. */
uint32_t samples_add(struct intern_table *samples, struct sample sample);

/* These add a new location each time. */
uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t address);
uint32_t profile_add_marker(struct profile *profile, const char *name);

void profile_set_lines(struct profile *profile, uint32_t number, const struct source_line *lines,
		       size_t count);

/* Gives the location one line, in a function of which only the name is known. */
void profile_set_name(struct profile *profile, uint32_t location, const char *name);

static inline const struct module *profile_module(const struct profile *profile, uint32_t number)
{
	return (const struct module *)profile->modules.elements + number;
}

static inline const struct function *profile_function(const struct profile *profile,
						      uint32_t number)
{
	return (const struct function *)profile->functions.elements + number;
}

static inline const struct location *profile_location(const struct profile *profile,
						      uint32_t number)
{
	return &g_array_index(profile->locations, struct location, number);
}

static inline const struct source_line *profile_lines(const struct profile *profile,
						      const struct location *location)
{
	return &g_array_index(profile->lines, struct source_line, location->first_line);
}

static inline const struct stack_node *profile_stack(const struct profile *profile, uint32_t number)
{
	return (const struct stack_node *)profile->stacks.elements + number;
}

static inline const struct thread *profile_thread(const struct profile *profile, uint32_t number)
{
	return (const struct thread *)profile->threads.elements + number;
}

static inline const struct sample *profile_sample(const struct profile *profile, uint32_t number)
{
	return (const struct sample *)profile->samples.elements + number;
}

static inline uint32_t profile_sample_count(const struct profile *profile)
{
	return intern_table_count(&profile->samples);
}

/* The function that the location's code belongs to, and not one inlined into it. */
const struct function *profile_outer_function(const struct profile *profile, uint32_t number);
uint32_t profile_outer_function_number(const struct profile *profile,
				       const struct location *location);
