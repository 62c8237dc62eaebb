/* Code that a program has copied out of its file, as it does to put its text on huge pages. */
#pragma once

#include "user/process/process.h"

/* If the mapping is such a copy, and in the text's own place, it gets the file and the offset. */
bool recognise_remapped_code(struct process *process, struct mapping *mapping);
