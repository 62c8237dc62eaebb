/* Fills a fixture from the real machine. */
#pragma once

#include "tests/replay/host.h"

extern const struct host_source live_source;

/* Saves what the product might ask of a process and of its files, whether it does or not. */
void live_source_start_batch(uint32_t pid);

/* Adds the pruned ELF files, after the last batch. */
void live_source_finish(struct fixture *fixture);
