#pragma once

#include "user/runtime/ruby/objects.h"

/*
 * Reads the line table of an iseq from the process as it is now. `location` is that part of its
 * body. Returns line_start elements, whose offsets are in words, and none if it cannot be read.
 */
GArray *ruby_lines_read(const struct ruby_heap *heap, struct bytes location, uint32_t code_words);
