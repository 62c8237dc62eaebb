/* Writes a result so that a failure leaves whatever was there before. */
#pragma once

#include <sys/types.h>

#include "resolve/base.h"

#define STANDARD_OUTPUT "-"
#define TEMPORARY_PREFIX ".jitprof-"

struct output_file {
	const char *path;
	uid_t owner; /* of a new file, or -1 */
	gid_t group;
	bool keeps_old; /* the file that it replaces becomes PATH.old */
	bool is_plain;	/* no user chose the name, so a link or a pipe that has it is replaced */
};

/* Finds out beforehand whether it can be written, and leaves nothing behind. */
bool output_file_check(const struct output_file *file, GError **error);
bool output_file_write(const struct output_file *file, const GString *contents, GError **error);
