/* Finds out what a process has mapped, and which file is behind each mapping. */
#pragma once

#include "user/process/process.h"

/* Completes the address space from /proc, or from the parent's if the process has gone. */
void process_scan_mappings(struct process *process);

/* Opens the file behind a mapping, the first time that it is asked. */
enum backing process_check_file(struct process *process, struct mapping *mapping);

/* The same, but a copy of a file's code counts as that file. */
enum backing process_check_backing(struct process *process, struct mapping *mapping);

/* After a passing failure: has every file that it may have touched opened or read again. */
void process_recheck_mappings(struct process *process);

/* Whether the path alone shows that no file on a disk is behind the mapping. */
bool mapping_is_anonymous(const struct mapping *mapping);

/* The very file that is mapped, open for reading, or -1 with errno set. */
int process_open_mapped_file(struct process *process, const struct mapping *mapping,
			     bool is_still_written);

/* An address's place in the ELF file behind its mapping. */
bool mapping_file_address(const struct mapping *mapping, uint64_t address, uint64_t *in_file);

/* Has the file's debug information looked for inside this process's root, unless it has some. */
void process_prepare_debug_info(struct process *process, struct mapped_file *file,
				bool asks_debuginfod, enum dwarf_use dwarf);
