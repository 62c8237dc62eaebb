/* Steps out of a frame whose file, if it has one, gives no unwind information. */
#pragma once

#include "user/unwind/frame.h"
#include "user/unwind/rule.h"

/* Caches what it has proved, for all processes. */
struct code_stepper;

struct code_stepper *code_stepper_new(void);
void code_stepper_free(struct code_stepper *stepper);

/* keeps_frame_pointer: the runtime vouches that the code has set up rbp whenever it calls. */
enum step code_stepper_step(struct code_stepper *stepper, struct cursor *cursor,
			    const struct frame *frame, bool keeps_frame_pointer);

/* Steps by a rule that may be wrong, and keeps the result only if it is a return address. */
enum step code_stepper_try(struct code_stepper *stepper, struct cursor *cursor,
			   const struct rule *rule);

/* Whether the address is in mapped code, right after a call instruction. */
bool code_stepper_is_return_address(struct code_stepper *stepper, const struct cursor *cursor,
				    uint64_t address);

/*
 * Where the frame's code says that it returns to, be that a caller or not. If callers_sp is not 0,
 * the code must lead there.
 */
bool code_stepper_find_return(struct code_stepper *stepper, const struct cursor *cursor,
			      const struct frame *frame, uint64_t callers_sp,
			      struct cursor *caller);

enum code_trait {
	CODE_IS_ENTRY = 1 << 0, /* a function may start here, and no call or handler returns here */
	CODE_ENDS_IN_TRAP = 1 << 1,
	CODE_STARTS_THREAD = 1 << 2,
	CODE_FOLLOWS_CLONE = 1 << 3,
	CODE_IS_TRAMPOLINE = 1 << 4, /* in no function that has a frame */
};

/* Those of the code at the cursor's pc, which is in a file. */
unsigned int code_stepper_traits(struct code_stepper *stepper, const struct cursor *cursor,
				 const struct frame *frame);
