/* What a process is called. */
#pragma once

#include "user/process/process.h"

#define PROGRAM_NAME_SIZE 16

/* Tells whether the name says only that this is a main thread. */
bool is_name_of_a_thread(const char *name);

/*
 * The kernel calls a process after its main thread. That name is taken, a title that the program
 * chose too, unless it says only that this is the main thread. Then `name` stays as it is, or
 * becomes that of the program's file if it is empty.
 */
void program_name_update(struct process *process, const char *main_thread,
			 char name[PROGRAM_NAME_SIZE]);
