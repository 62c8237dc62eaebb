#pragma once

#include "resolve/jit/code_table.h"
#include "tests/fuzz/common/fuzz.h"

/* Reads the bytes as a table that grows in two steps, and looks up every address that it holds. */
void fuzz_table(const uint8_t *bytes, size_t size, enum table_format format);
