#pragma once

/* Returns a C++ or Rust name without its parameters, or a copy of any other name. */
char *demangle_symbol(const char *name);
