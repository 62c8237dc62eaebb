/* Each thread of a Gecko profile has its own tables of stacks, frames and strings. */
#pragma once

#include "user/profile/profile.h"

#define NO_GECKO_STACK 0

/* One of these serves all threads in turn. */
struct thread_tables;

struct thread_tables *thread_tables_new(const struct profile *profile);
void thread_tables_free(struct thread_tables *tables);

/* Writes the list of categories that the frames refer to. */
void thread_tables_write_categories(const struct thread_tables *tables, GString *out);

/* Gives the row + 1 of the sample's stack, or NO_GECKO_STACK. */
uint32_t thread_tables_add(struct thread_tables *tables, const struct sample *sample);

/* Writes the three tables as members of an object, and empties them for the next thread. */
void thread_tables_flush(struct thread_tables *tables, GString *out);
