/* Keeps the machine code of the functions that samples land in, as --asm asks. */
#pragma once

#include "user/symbolize/symbolizer.h"

/* Takes the leaf's code, while it is still the code that was sampled. */
void keep_code_of_leaf(struct symbolizer *symbolizer, const struct cursor *leaf,
		       const struct frame *frame);

/* Only the hottest functions' code is worth its room in a file. */
void drop_cold_code(struct profile *profile);
