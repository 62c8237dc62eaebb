/*
 * OPcache keeps compiled code in memory that a pool of workers shares. BPF cannot read that in a
 * waiting thread, nor a page of it that the worker has never touched. It can be read later, since
 * nothing in it is freed until the whole cache restarts, and it counts its restarts.
 */
#pragma once

#include "user/unwind/cursor.h"

struct opcache;

/* Returns NULL if the process has none, or none yet. Processes that share it get the same one. */
struct opcache *opcache_find(struct process *process);
void opcache_unref(struct opcache *opcache);

uint64_t opcache_start(const struct opcache *opcache);
uint64_t opcache_size(const struct opcache *opcache);

/*
 * Gives the bytes that were at an address at a time, or none if that is not sure. They last until
 * the next call of opcache_advance or opcache_forget.
 */
struct bytes opcache_read(struct opcache *opcache, struct process *process, uint64_t time,
			  uint64_t address, size_t size);

/* Call the first before each sample. */
void opcache_advance(struct opcache *opcache);
void opcache_forget(struct opcache *opcache);
