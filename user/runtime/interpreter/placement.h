/*
 * Puts an interpreter's frames in their places in the native stack. Each call of the interpreter's
 * loop runs a group of frames, and the group takes the place of that call's native frame.
 */
#pragma once

#include "user/profile/causes.h"
#include "user/unwind/frame.h"

struct interpreted_frame {
	const struct inline_chain *site;
	bool ends_group;
	uint64_t stack_address; /* in the native frame of the group that it ends, or 0 */
};

struct interpreted_stack {
	const char *runtime; /* which has the tiers "interpreter" and "stub" */
	GArray *frames;	     /* of interpreted_frame, with the leaf first */
	bool is_cut;	     /* its outer frames could not be read */

	/* Groups that have no stack address are matched with these frames, in order. */
	bool (*is_loop)(void *context, const struct frame *frame);
	void *context;
	/* This names the innermost loop while it starts or ends, and so runs no function. */
	const char *loop_name;
};

/* The caller fills in the rest. */
struct interpreted_stack interpreted_stack_new(const char *runtime);
void interpreted_stack_clear(struct interpreted_stack *stack);

typedef struct interpreted_stack interpreted_stack_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(interpreted_stack_t, interpreted_stack_clear)

/*
 * Adds the next caller, as [unread] if the site is NULL. Returns false, and marks the stack as cut,
 * once it is too deep.
 */
bool interpreted_stack_add(struct interpreted_stack *stack, const struct inline_chain *site);

/* The frames since the last call make a group, if there are any. The address may be 0. */
void interpreted_stack_end_group(struct interpreted_stack *stack, uint64_t stack_address);

/*
 * Makes a root of the first native frame that lies beyond all groups and may start a coroutine.
 * Returns false if there is none.
 */
bool interpreted_stack_cut_at_root(const struct interpreted_stack *stack, GArray *frames,
				   bool (*may_be_root)(const struct frame *frame));

/* Edits the frames of an unwound stack, and returns why the result is truncated, if it is. */
enum cause interpreted_stack_place(struct interpreted_stack *stack, const struct snapshot *snapshot,
				   GArray *frames, enum cause truncation);

/* Adds a marker, such as of a wait for a lock, as the callee of the innermost frame in the file. */
void mark_innermost_call(GArray *frames, const struct mapped_file *file,
			 const struct inline_chain *marker);
