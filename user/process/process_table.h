/* Which process image a pid stood for at a given time. */
#pragma once

#include "user/process/process.h"

/* This is called once no further sample can belong to the process. */
typedef void retire_function(struct process *process, void *context);

struct process_table;

/* Unless it follows all, it ignores the changes of processes that it has not been told about. */
struct process_table *process_table_new(bool follows_all, const char *const *map_variables,
					retire_function *retire, void *context);

/* Retires every process that is left. */
void process_table_free(struct process_table *table);

struct file_cache *process_table_files(const struct process_table *table);

/* Changes must come in the order of their times. */
void process_table_add(struct process_table *table, uint32_t pid);
void process_table_fork(struct process_table *table, uint64_t time, uint32_t parent, uint32_t pid);
void process_table_exec(struct process_table *table, uint64_t time, uint32_t pid);
void process_table_thread_exit(struct process_table *table, uint32_t pid);

/* Returns the process, or NULL if it is not followed. */
struct process *process_table_map(struct process_table *table, uint32_t pid,
				  const struct mapping *template);

/* Some changes were missed, so what is known of every process is in doubt. */
void process_table_changes_lost(struct process_table *table);

/* Finds the image that a sample belongs to. One taken inside exec or exit has no facts. */
struct process *process_table_find(struct process_table *table, uint32_t pid, uint64_t time,
				   const struct process_facts *facts);

/* Notices exits and retires processes. Every sample up to this time has been seen. */
void process_table_sweep(struct process_table *table, uint64_t time);
