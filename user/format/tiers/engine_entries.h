/* The functions through which engines go into their garbage collectors, compilers and parsers. */
#pragma once

#include <stdbool.h>

/* "[GC]", "[compiler]", "[parser]" and the like, or NULL. */
const char *engine_part_entered_by(const char *function);

/* Whether it is only the C library's way of starting a program or a thread. */
bool is_start_up_function(const char *function);
