/* Steps out of a frame whose file, if it has one, gives no unwind information. */
#pragma once

#include "user/unwind/by_rule.h"
#include "user/unwind/frame.h"

/* A stepper caches what it has proved, for all processes. */
struct code_stepper;

struct code_stepper *code_stepper_new(void);
void code_stepper_free(struct code_stepper *stepper);

/* Bounds the cache. Call it between samples, when none of its rules is in use. */
void code_stepper_trim(struct code_stepper *stepper);

/* With keeps_frame_pointer, the runtime vouches that the code has a frame whenever it calls. */
enum step code_stepper_step(struct code_stepper *stepper, struct cursor *cursor,
			    const struct frame *frame, bool keeps_frame_pointer);

/* Steps by a rule that may be wrong, and keeps the result only if it is a return address. */
enum step code_stepper_try(struct code_stepper *stepper, struct cursor *cursor,
			   const struct rule *rule);

/* Tells whether the address is in mapped code, right after a call instruction. */
bool code_stepper_is_return_address(struct code_stepper *stepper, const struct cursor *cursor,
				    uint64_t address);

/*
 * Finds where the frame's code returns to, be that a caller or not. If callers_sp is not 0, the
 * code must lead there.
 */
bool code_stepper_find_return(struct code_stepper *stepper, const struct cursor *cursor,
			      const struct frame *frame, uint64_t callers_sp,
			      struct cursor *caller);

/* Returns the bits of enum code_trait for the cursor's pc, which is in a file. */
unsigned int code_stepper_traits(struct code_stepper *stepper, const struct cursor *cursor,
				 const struct frame *frame);
