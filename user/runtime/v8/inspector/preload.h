/*
 * A started command's Nodes load the script through NODE_OPTIONS, and connect to a Unix socket.
 * Both are in a directory of their own. jitprof starts one command at most, so the state is global.
 */
#pragma once

#include "user/process/process.h"

/* Returns "NODE_OPTIONS=...", or NULL if the command cannot have it. */
char *preload_prepare(char *const *command);

/* Should jitprof be killed, the directory is removed when this process has ended too. */
void preload_keep_for(uint32_t pid);

/* The directory stays until the descendants that still have the variable have ended. */
void preload_remove(void);

bool process_has_preload(struct process *process);

/* Returns -1 until the process's worker has connected. */
int preload_take_connection(uint32_t pid);

/* Lets a Node that waits before its first line go on. */
void preload_turn_away(const struct process *process);
