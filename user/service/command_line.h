/* Finds the script, jar or class that a runtime was started with. */
#pragma once

#include "resolve/base/base.h"

struct script {
	const char *text; /* as it was typed; NULL if there is none */
	bool is_certain;  /* or it may be the value of an option that is not known here */
};

/* Reads /proc/PID/cmdline. Closes fd, which may be -1. */
GPtrArray *command_line_read(int fd);

/* Gives the name of the file that a link such as /proc/PID/exe leads to, or NULL. */
char *executable_name(const char *link);

/* Gives "python" for "python3.11". */
char *without_version(const char *program);

/* Tells whether the program runs what its first operand names. */
bool is_launcher(const char *program);

/* `program` is the name of the executable's file. The result points into the arguments. */
struct script command_line_script(const char *program, const GPtrArray *arguments);
