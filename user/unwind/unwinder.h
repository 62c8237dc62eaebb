/* Turns a snapshot into frames. */
#pragma once

#include "user/unwind/code_stepper.h"

#define MAX_STACK_DEPTH 4096

struct unwinder {
	struct code_stepper *code_stepper;
	GArray *frames; /* the leaf first */
};

/*
 * A runtime's part in unwinding. False if the frame is none of its business. Otherwise it sets
 * *step, moves the cursor, and may give the frame a name.
 */
typedef bool step_function(void *context, struct unwinder *unwinder, struct cursor *cursor,
			   struct frame *frame, enum step *step);

struct stepper {
	step_function *step; /* or NULL */
	void *context;
};

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Fills unwinder->frames. True if they reach the stack's root. */
bool unwinder_run(struct unwinder *unwinder, struct process *process,
		  const struct snapshot *snapshot, struct stepper stepper);

/* The step that is taken for a frame that no runtime claims. */
enum step unwinder_step(struct unwinder *unwinder, struct cursor *cursor,
			const struct frame *frame);
