/* A target's root directory, and the only way to open a path that a target has supplied. */
#pragma once

#include "resolve/base/base.h"

struct root_identity {
	uint64_t mount;
	uint64_t inode;
};

struct target_root;

/* The table holds the roots in use, so that a process that has exited can borrow another's. */
GHashTable *target_roots_new(void);

/* Both return a new reference, or NULL. The second takes over an O_PATH descriptor. */
struct target_root *target_root_find(GHashTable *roots, struct root_identity identity);
struct target_root *target_root_adopt(GHashTable *roots, int fd);
void target_root_unref(struct target_root *root);

struct root_identity target_root_identity(const struct target_root *root);

/*
 * Opens a regular file for reading. No link or ".." leads out of the root. -1 with errno set on
 * failure; errno is EMEDIUMTYPE for anything but a regular file. The file may be a remote one, so
 * only read_at and file_status may be used on it.
 */
int target_root_open(struct target_root *root, const char *path, bool follow_last_link);

/* Another thread takes a descriptor of its own for the root, and opens files through that. */
int target_root_dup(const struct target_root *root);
int open_in_root(int root_fd, const char *path);

/* Connects to a Unix stream socket inside the root, or returns -1. It never blocks. */
int target_root_connect(const struct target_root *root, const char *path);

/* Opens a file that an O_PATH descriptor pins, with the same checks, and closes that descriptor. */
int open_pinned_file(int pinned_fd);

/* Tells why target_root_open failed, as a phrase. */
const char *open_failure_text(int number);
