/* The environment variables that make a started command's runtime list its code. */
#pragma once

#include "user/runtime/runtime.h"

#define TABLE_DIRECTORY "/tmp"

/* Returns an array of the switches that the user has not set, and that are safe for the command. */
GPtrArray *switches_for(char *const *command);

/* Returns "NAME=value" for each of their variables. The directory may be NULL. */
GStrv switches_environment(const GPtrArray *switches, const char *private_directory);

/* Returns where the runtime writes files that are named after its pid. */
const char *switch_directory(const struct environment_switch *setting);

/* Tells whether a running process has made a file only because of one of the switches. */
bool switches_caused(const GPtrArray *switches, uint32_t pid, const char *file_name);
