/* Turns frames into the locations of a profile, naming each distinct one once. */
#pragma once

#include "user/profile/flaws.h"
#include "user/symbolize/debug_names.h"
#include "user/symbolize/source_mapper.h"
#include "user/unwind/frame.h"

#define MAX_RECORDING_SIZE (128 * MIB)

/* Gives the kernel function at an address and the offset in it, or NULL. */
struct kernel_namer {
	char *(*name)(void *context, uint64_t address, uint64_t *offset);
	void *context;
};

struct symbolizer {
	struct profile *profile;
	struct kernel_namer kernel;
	struct debug_names *debug_names;
	struct source_mapper *source_mapper; /* or NULL */
	uint64_t kept_code_size;
	size_t max_size;       /* of the profile and the tables here */
	size_t shrunk_size;    /* after the last time */
	uint64_t clock_offset; /* from CLOCK_MONOTONIC to CLOCK_REALTIME */
	struct intern_table known_locations;
	struct intern_table known_modules;
	struct intern_table known_threads;
	uint64_t generation; /* no other profile, or numbering of this one, has it */
	uint64_t last_generation;
	uint32_t *renumbered; /* what the last shrink has given, or NULL */
	struct flaw_finder flaws;
	uint32_t truncated; /* the marker's location */
	bool lacks_kernel_names;
};

/* Takes over the profile. */
struct symbolizer *symbolizer_new(struct profile *profile, struct kernel_namer kernel,
				  struct debug_names *debug_names);

/* Waits a while for debug files and source maps, frees the symbolizer, and hands the profile back.
 */
struct profile *symbolizer_finish(struct symbolizer *symbolizer, uint64_t max_wait);

bool symbolizer_is_full(const struct symbolizer *symbolizer);

/* Does what profile_shrink does, and forgets the locations that have gone. Keeps the result. */
const uint32_t *symbolizer_shrink(struct symbolizer *symbolizer, const GPtrArray *pinned);

uint32_t symbolize_frame(struct symbolizer *symbolizer, const struct frame *frame);
uint32_t symbolize_kernel_code(struct symbolizer *symbolizer, uint64_t address);

/* A location that stands for no code, such as the class of an allocation. */
uint32_t symbolize_marker(struct symbolizer *symbolizer, const char *name);

/* A location with no name, the same for the same two numbers. *is_new tells its first use. */
uint32_t symbolizer_placeholder(struct symbolizer *symbolizer, uint64_t owner, uint64_t address,
				bool *is_new);

/* `owner` stands for all that the thread has in common with the others of its process. */
uint32_t symbolizer_thread(struct symbolizer *symbolizer, uint64_t owner,
			   const struct thread *thread);
