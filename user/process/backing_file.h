/* Opens the file behind a mapping, and never another one that has taken its path. */
#pragma once

#include "user/process/process.h"

/* Returns the very file that is mapped, open for reading, or -1 with errno set. */
int process_open_mapped_file(struct process *process, const struct mapping *mapping,
			     bool is_still_written);

/* Tells what is behind a mapping. Only the first call opens the file. */
enum backing process_check_file(struct process *process, struct mapping *mapping);
