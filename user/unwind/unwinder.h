/* Turns a snapshot into frames. */
#pragma once

#include "user/unwind/by_code.h"
#include "user/unwind/frame_cache.h"
#include "user/unwind/truncation.h"

struct unwinder {
	struct code_stepper *code_stepper;
	struct frame_cache *frame_cache;
	GArray *frames;		    /* the leaf first */
	enum truncation truncation; /* of the user stack */
};

/*
 * A runtime's part in unwinding. False if the frame is none of its business. Otherwise it sets
 * *step, moves the cursor, and may give the frame a name. With STEP_FAILED it may set
 * unwinder->truncation, if it knows the cause.
 */
typedef bool step_function(void *context, struct unwinder *unwinder, struct cursor *cursor,
			   struct frame *frame, enum step *step);

struct stepper {
	step_function *step; /* or NULL */
	void *context;
};

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Fills unwinder->frames. True if the stack is whole. */
bool unwinder_run(struct unwinder *unwinder, struct process *process,
		  const struct snapshot *snapshot, struct stepper stepper);

/* The cause of a failure to step out of a frame whose stack was copied. */
enum truncation truncation_at(const struct snapshot *snapshot, const struct frame *frame);

/* The step that is taken for a frame that no runtime claims. */
enum step unwinder_step(struct unwinder *unwinder, struct cursor *cursor,
			const struct frame *frame);
