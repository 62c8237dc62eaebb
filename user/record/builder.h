/* Turns frames into the locations of a profile, naming each distinct one once. */
#pragma once

#include "user/capture/capture.h"
#include "user/profile/flaws.h"
#include "user/record/refiner.h"
#include "user/unwind/frame.h"

struct builder {
	struct profile *profile;
	struct capture *capture;
	struct refiner *refiner;
	uint64_t kept_code_size;
	uint64_t clock_offset; /* from CLOCK_MONOTONIC to CLOCK_REALTIME */
	struct intern_table known_locations;
	struct intern_table known_functions;
	struct intern_table known_threads;
	struct flaw_finder flaws;
	uint32_t truncated; /* the marker's location */
	bool lacks_kernel_names;
};

/* Takes over the profile. */
struct builder *builder_new(struct profile *profile, struct capture *capture,
			    struct refiner *refiner);

/* Waits a while for names from debug files, frees the builder, and hands the profile back. */
struct profile *builder_finish(struct builder *builder, uint64_t max_wait);

uint32_t builder_locate(struct builder *builder, const struct frame *frame);
uint32_t builder_locate_in_kernel(struct builder *builder, uint64_t address);

/* A location that stands for no code, such as the class of an allocation. */
uint32_t builder_locate_marker(struct builder *builder, const char *name);

/* A location with no name, the same for the same two numbers. *is_new tells its first use. */
uint32_t builder_placeholder(struct builder *builder, uint64_t owner, uint64_t address,
			     bool *is_new);

/* `owner` stands for all that the thread has in common with the others of its process. */
uint32_t builder_thread(struct builder *builder, uint64_t owner, const struct thread *thread);
