/* The environment variables that make a started command's runtime list its code. */
#pragma once

#include "resolve/base/base.h"

#define TABLE_DIRECTORY "/tmp"

struct variable {
	const char *name;
	const char *value; /* NULL for the path of jitprof's private directory */
};

/* All but the variables is optional. */
struct environment_switch {
	struct variable variables[2];
	/* False if the switch could stop this command, or undo what the user asked of it. */
	bool (*suits)(char *const *command);
	/* The variable that moves the runtime's files out of TABLE_DIRECTORY. */
	const char *directory_variable;

	/* Regular expressions that tell its files: for the writer's mappings, or for the name. */
	const char *writer_pattern;
	const char *file_pattern;
	/* With this among its arguments, a process would have written them anyway. */
	const char *flag;
	/* The runtime's launcher copies the variable into those arguments. */
	bool variable_becomes_flag;
};

/* An array of the switches that the user has not set, and that are safe for the command. */
GPtrArray *switches_for(char *const *command);

/* "NAME=value" for each of their variables. The directory may be NULL. */
GStrv switches_environment(const GPtrArray *switches, const char *private_directory);

/* Where the runtime writes files that are named after its pid. */
const char *switch_directory(const struct environment_switch *setting);

/* Whether a running process has made a file only because of one of the switches. */
bool switches_caused(const GPtrArray *switches, uint32_t pid, const char *file_name);

/* The rest is for a switch's suits function. */
bool command_mentions(char *const *command, const char *text);

/* False for anything but a regular file. Closes path_fd, which is from O_PATH and may be -1. */
bool file_contains(int path_fd, const char *text);
