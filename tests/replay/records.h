/* The only part of the replay tests that knows the layout of batches and of BPF's records. */
#pragma once

#include "user/capture/capture.h"

/*
 * A record names a perf map by a number that the product chose for that run, and a fixture names
 * it by its inode. `table_ids` maps the numbers that come in to those that go out.
 */
GByteArray *batch_encode(const struct capture_batch *batch, GHashTable *table_ids);
struct capture_batch *batch_decode(const uint8_t *bytes, size_t size, GHashTable *table_ids);

/* The numbers by which BPF is to know a process's perf map. */
uint64_t settings_table_id(const struct process_settings *settings);
uint64_t settings_table_inode(const struct process_settings *settings);

/* Changes a byte that came from the target. The rest of a record is BPF's, and is trusted. */
void batch_damage(struct capture_batch *batch, GRand *random);
