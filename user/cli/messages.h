/* Prints messages on standard error, and chooses the exit status. */
#pragma once

#include "resolve/base/base.h"

#define EXIT_USAGE 2

/* One line, with anything that a terminal would act on taken out. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* After any hint, this also says where to read more. */
void say_notes(GStrv notes);

/* Wrong usage points to this command's help. NULL is the default command. */
void set_command_name(const char *name);

/* Each says why, frees the error, and gives the exit status. */
int exit_with_failure(GError *error);
int exit_with_usage(GError *error);

/* A line that the next one overwrites. Only a terminal gets it. */
void show_progress(const char *format, ...) G_GNUC_PRINTF(1, 2);
void clear_progress(void);
