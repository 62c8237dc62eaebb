/* The functions through which engines go into their garbage collectors, compilers and parsers. */
#pragma once

#include <stdbool.h>

/* "[GC]", "[compiler]", "[parser]" and the like, or NULL. */
const char *engine_part_entered_by(const char *function);

/* Tells whether the function is only the C library's way to start a program or a thread. */
bool is_start_up_function(const char *function);
