#pragma once

#include "resolve/elf/elf_file.h"

#define V8_LIBRARY_COUNT 3

/* An ELF file that exports only the constants that Node 20, 22 or 24 has for debuggers. */
struct elf_file *v8_library_new(size_t number);
