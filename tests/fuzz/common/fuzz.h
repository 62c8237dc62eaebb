/* What the fuzz targets share. Each file in tests/fuzz is one, and tools/fuzz runs them. */
#pragma once

#include "resolve/base/byte_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

G_GNUC_NORETURN void fuzz_fail(const char *condition, const char *file, int line);

/* Reads a string or NULL to its end, so that the sanitizer sees one that dangles. */
void touch(const char *text);

/* A 16-bit length and that many bytes, or as many as are left. */
struct byte_reader take_part(struct byte_reader *input);
