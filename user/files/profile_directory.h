/* A directory with a profile for each interval, named by the interval's start. */
#pragma once

#include <sys/stat.h>

#include "user/files/output_file.h"

struct dated_file {
	uint64_t started_at; /* CLOCK_REALTIME; 0 if its name is not one of the agent's */
	uint64_t size;
	char *path;
};

struct profile_directory {
	const char *path;
	uint64_t max_age; /* 0 for no limit, as with the next */
	uint64_t max_size;
	uid_t owner; /* of new files, or -1 */
	gid_t group;
	int lock_fd;
	struct stat status; /* of the directory, when it was last given up */
	GArray *files;	    /* the agent's own, the oldest first */
	uint64_t size;
	struct eviction_pause pause;
	uint64_t evicted; /* files that were deleted because the disk was full */
};

/* Lists the wanted files in a directory, the oldest first. */
GPtrArray *profile_files_in(const char *directory, bool (*is_wanted)(const char *name),
			    GError **error);

uint64_t profile_file_date(const char *path);
char *profile_file_path(const char *directory, uint64_t started_at);

/*
 * Locks the directory, and takes up the files of an earlier agent. The path, the limits and the
 * owner must be filled in. If it fails because the disk is full, later saves may still work.
 */
bool profile_directory_open(struct profile_directory *directory, GError **error);
void profile_directory_close(struct profile_directory *directory);

/*
 * Makes the directory again if it has gone. Deletes the oldest files if the disk is full, and then,
 * but never the newest, for as long as a limit is exceeded.
 */
bool profile_directory_save(struct profile_directory *directory, uint64_t started_at,
			    const GString *contents, GError **error);
