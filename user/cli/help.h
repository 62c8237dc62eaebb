/* Makes --help from the table of options. */
#pragma once

#include "user/cli/commands.h"

/* The caller frees the result. */
char *option_help(const struct option_kind *kind);

/* That of the default command covers all commands. */
void print_help(const struct command *command);

/* Fails with a suggestion if the word looks like a mistyped command. */
bool check_not_a_typo(const char *word, GError **error);
