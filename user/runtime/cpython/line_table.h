/* Decodes a code object's table of lines, which has had three formats. */
#pragma once

#include "user/runtime/interpreter/functions.h"

/* Returns an array of line_start, with offsets in bytes. Damage ends it with no line. */
GArray *cpython_decode_lines(unsigned int minor, struct bytes table, uint32_t first_line);
