/* What Ruby needs from the folder of each processor. */
#pragma once

#include "user/unwind/unwinder.h"

enum reference_kind {
	REFERENCE_CODE, /* a direct call, or a jump out of the function */
	REFERENCE_DATA,
};

/* Returns the addresses, as uint64_t, that the function at an address in the file refers to. */
GArray *ruby_references_of(struct mapped_file *file, uint64_t function, enum reference_kind kind);

/*
 * Steps out of the frame that YJIT's entry code has made, to its caller in Ruby's own file. The
 * context is the thread's, or 0 if that is not known.
 */
enum step ruby_leave_yjit(struct unwinder *unwinder, struct cursor *cursor,
			  const struct mapped_file *file, uint64_t context);
