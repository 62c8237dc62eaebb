/*
 * Gives a directory to one agent. The lock is an flock on the directory itself, so it needs no
 * room on the disk and ends with the process. No child keeps it. For one thread only.
 */
#pragma once

#include <sys/types.h>

#include "resolve/base/base.h"

/*
 * Makes the directory if need be, and gives a descriptor for directory_unlock. Gives -1 and sets
 * errno on failure, to EWOULDBLOCK if another process has the lock.
 */
int directory_lock(const char *path, mode_t mode);

/* Sets *fd to -1, and does nothing if it is that already. */
void directory_unlock(int *fd);

/* Returns false if the directory has been removed, renamed or mounted over, or if fd is -1. */
bool directory_is_at(int fd, const char *path);
