/* What the kernel has had to say since the last batch. */
#pragma once

#include "bpf/abi/records.h"
#include "user/capture/side_band.h"

struct capture_batch {
	/* Every change up to this time, which follows every record, has been handed on. */
	uint64_t time;
	GPtrArray *changes; /* of process_change, by time */
	GPtrArray *records;
	bool changes_were_lost;
	bool is_partial; /* the rings still hold records from before this time */
	size_t size;
};

/* Work that an event source does on capture's thread, just before the rings are read. */
struct poller {
	/* Gives a descriptor that is readable when there is work. */
	int (*start)(void *context);
	/* May make a record, which goes last in the batch. True if it waits for room in the rings.
	 */
	bool (*run)(void *context, struct record **made);
	void *context;
};

static inline void capture_batch_free(struct capture_batch *batch)
{
	g_ptr_array_unref(batch->changes);
	g_ptr_array_unref(batch->records);
	g_free(batch);
}
