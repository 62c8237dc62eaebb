/* Makes --help from the table of options. */
#pragma once

#include "user/cli/options.h"

/* The caller frees the result. */
char *option_help(const struct option_kind *kind);
void print_help(void);
