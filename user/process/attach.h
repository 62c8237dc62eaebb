/* The first look at a process, which has to be taken before it exits. */
#pragma once

#include "user/process/process.h"

/* Pins the root and reads the mappings, if that is still to do. Call it after the facts change. */
void process_attach(struct process *process);
