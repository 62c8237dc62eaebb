/* Writes a result so that a failure leaves whatever was there before. */
#pragma once

#include <sys/types.h>

#include "user/files/disk_space.h"

#define STANDARD_OUTPUT "-"
#define TEMPORARY_PREFIX ".jitprof-"

struct output_file {
	const char *path;
	uid_t owner; /* of a new file, or -1 */
	gid_t group;
	const char *old_path; /* where the file that it replaces goes, or NULL */
	bool is_plain; /* no user chose the name, so a link or a pipe that has it is replaced */
	bool is_private;
};

/* Finds out beforehand whether it can be written, and leaves nothing behind. */
bool output_file_check(const struct output_file *file, GError **error);

/* Succeeds once the file and its name are synced. An error's code is an errno. */
bool output_file_write(const struct output_file *file, const GString *contents, GError **error);

/* Writes a file that did not exist, whose name is the template with its XXXXXX filled in. */
bool output_file_create(const struct output_file *file, char *template, const GString *contents);

/* The path, behind any links, of the regular file that a write would replace; or NULL. */
char *output_file_replaced(const struct output_file *file);

/* Sets errno if it fails. */
bool sync_directory(const char *path);

/* Removes what writers that were killed have left in the directory. */
void remove_temporary_files(const char *directory);
