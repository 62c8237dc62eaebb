/* The only way to read a target's memory. No read hangs, and a sample gets only so many. */
#pragma once

#include "user/process/process.h"

/* A target's objects can point in circles, and every frame of a stack can lead to the same ones. */
#define MAX_READS_PER_SAMPLE 262144

/* Returns how many bytes could be read. */
size_t process_read_some(struct process *process, uint64_t address, void *buffer, size_t size);
bool process_read(struct process *process, uint64_t address, void *buffer, size_t size);

/* Reads memory that is mapped from a remote file, and faults only while its server answers. */
bool process_read_remote(struct process *process, int file_fd, uint64_t address, void *buffer,
			 size_t size);

/*
 * The work on one sample goes between these two calls. Once it has had MAX_READS_PER_SAMPLE reads,
 * all further ones fail. A large read counts as several.
 */
void process_limit_reads(struct process *process);
void process_unlimit_reads(struct process *process);

/* Counts work on what was read, such as sorting it, as so many more reads. */
void process_charge_reads(struct process *process, size_t count);

/* Once the reads are used up, one that fails is no sign that the process has exited. */
bool process_is_out_of_reads(const struct process *process);

/* Estimates how much of a range of pages has been written, and faults none of them in. */
uint64_t process_filled_size(struct process *process, uint64_t start, uint64_t size);

/* Tells whether a file that the process maps has stopped answering. */
bool process_is_on_hung_mount(const struct process *process);
