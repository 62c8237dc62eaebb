/* A directory with a profile for each interval, named by the interval's start. */
#pragma once

#include "resolve/base.h"

struct dated_file {
	uint64_t started_at; /* CLOCK_REALTIME; 0 if its name is not one of the agent's */
	uint64_t size;
	char *path;
};

struct profile_directory {
	const char *path;
	uint64_t max_age; /* 0 for no limit, as with the next */
	uint64_t max_size;
	GArray *files; /* the agent's own, the oldest first */
	uint64_t size;
};

/* The pprof and folded files in a directory, the oldest first. */
GPtrArray *profile_files_in(const char *directory, GError **error);

uint64_t profile_file_date(const char *path);
char *profile_file_path(const char *directory, uint64_t started_at);

/* Takes up the files of an earlier agent. The path and the limits must be filled in. */
bool profile_directory_open(struct profile_directory *directory, GError **error);
void profile_directory_close(struct profile_directory *directory);

void profile_directory_add(struct profile_directory *directory, uint64_t started_at, uint64_t size);

/* Deletes the oldest files, but never the newest, for as long as a limit is exceeded. */
void profile_directory_prune(struct profile_directory *directory);
