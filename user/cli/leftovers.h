/* The files that a command's runtimes write only because of jitprof's switches. */
#pragma once

#include "resolve/base/base.h"

struct leftovers;

/* Chooses the switches, and makes the private directory that some of them name. */
struct leftovers *leftovers_new(char *const *command, bool follows_heap);

/* "NAME=value" for each variable that the command is to get. */
GStrv leftovers_environment(const struct leftovers *leftovers);

/* Starts a thread that notes the files as they appear, while their writers can still be examined.
 */
void leftovers_watch(struct leftovers *leftovers, uint32_t command_pid);

/* Removes those whose writers have ended, and frees the object. */
void leftovers_remove(struct leftovers *leftovers);
