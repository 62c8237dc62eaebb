/* Finds out what a process has mapped, and what is behind each mapping. */
#pragma once

#include "user/process/process.h"

/* Completes the address space from /proc, or from the parent's if the process has gone. */
void process_scan_mappings(struct process *process);

/* Works as process_check_file does, but a copy of a file's code counts as that file. */
enum backing process_check_backing(struct process *process, struct mapping *mapping);

/* Has every file opened or read again that a passing failure may have touched. */
void process_recheck_mappings(struct process *process);

/* Has the file's debug information looked for inside this process's root, unless it has some. */
void process_prepare_debug_info(struct process *process, struct mapped_file *file,
				bool asks_debuginfod, enum dwarf_use dwarf);
