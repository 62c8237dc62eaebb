/* The compiler's table from offsets in a method's machine code to those in its IL. */
#pragma once

#include "user/runtime/dotnet/clr.h"

/* The code from this offset on was made for that IL. */
struct il_bound {
	uint64_t offset;
	int64_t il_offset; /* negative for a prologue, and other code that has no IL */
};

/* Returns the bounds by offset. A table that cannot be read gives none. */
GArray *il_bounds_read(const struct clr *clr, uint64_t debug_info);
GArray *il_bounds_decode(const uint8_t *bytes, size_t size, bool is_packed);
