/*
 * Turns a snapshot into frames, from the leaf outward. Each frame is offered to the runtimes first.
 * One that none claims is left by its file's CFI, or else by reading its code.
 */
#pragma once

#include "user/profile/causes.h"
#include "user/unwind/by_code.h"

struct unwinder;

/*
 * This is a runtime's part in unwinding. It returns false if the frame is not the runtime's.
 * Otherwise it sets *step, moves the cursor, and may name or hide the frame.
 */
typedef bool step_function(void *context, struct unwinder *unwinder, struct cursor *cursor,
			   struct frame *frame, enum step *step);

struct stepper {
	step_function *step; /* or NULL */
	void *context;
};

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Replaces the frames, and returns why they do not reach the root, or CAUSE_NONE. */
enum cause unwinder_run(struct unwinder *unwinder, struct process *process,
			const struct snapshot *snapshot, struct stepper stepper);

/* Empties the frames, and bounds the caches. */
void unwinder_reset(struct unwinder *unwinder);

/* Returns the array of struct frame so far, with the leaf first. */
GArray *unwinder_frames(const struct unwinder *unwinder);

/* The rest serves a step. The frames that a step adds are callees of the frame that it was given.
 */
void unwinder_add_frame(struct unwinder *unwinder, const struct frame *frame);

/* A step that fails may say why. Otherwise the cause follows from the last frame. */
void unwinder_set_truncation(struct unwinder *unwinder, enum cause cause);
enum cause unwinder_cause_at(const struct unwinder *unwinder, const struct snapshot *snapshot,
			     const struct frame *frame);

/* Steps as for a frame that no runtime claims. */
enum step unwinder_step(struct unwinder *unwinder, struct cursor *cursor,
			const struct frame *frame);
struct code_stepper *unwinder_code_stepper(const struct unwinder *unwinder);
