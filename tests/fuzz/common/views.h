#pragma once

#include "tests/fuzz/common/fuzz.h"

/* Merges the file, a part of it and the file again as `report DIR` does, and renders every format.
 */
void fuzz_files(const uint8_t *bytes, size_t size);
