/* Tells the file systems that can hang from the others, and walks paths without hanging on one. */
#pragma once

#include <linux/openat2.h>

#include "resolve/base/base.h"

enum file_system_kind {
	FILE_SYSTEM_UNKNOWN, /* it did not answer; errno says why */
	FILE_SYSTEM_LOCAL,
	FILE_SYSTEM_REMOTE,    /* NFS, FUSE, and any other that is not known to be local */
	FILE_SYSTEM_INTERFACE, /* the kernel's: reading a file can block, or have an effect */
};

enum file_system_kind file_system_of(int fd);

/* Works as openat2 does, for O_PATH and a path that starts at the directory. */
int open_without_hanging(int directory_fd, const char *path, struct open_how how);
