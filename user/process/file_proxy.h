/*
 * Asks a file server for whatever could hang on a target's file system, and waits only so long.
 * Until a request that timed out is answered, all others for that device fail at once. Each
 * function takes any thread, and fails as its system call would, or with ETIMEDOUT.
 */
#pragma once

#include "user/process/file_server.h"

/* Has read_at and file_status go through a server for descriptors that are O_PATH. */
void file_proxy_install(void);

/* No target waits for this thread, so a slow file system may take all of its time. */
void file_proxy_be_patient(void);

/* Returns the device that a descriptor is on, or 0. The file system is not asked. */
uint64_t device_of(int fd);

/* A hang counts against `device`. */
int file_proxy_look_up(uint64_t device, int directory_fd, const char *path,
		       const struct open_how *how);
bool file_proxy_statfs(int fd, struct statfs *file_system);
ssize_t file_proxy_read_memory(uint64_t device, int memory_fd, uint64_t address, void *buffer,
			       size_t size);
