/* Looks at the threads that are off their CPUs, at every tick of a timer, on capture's thread. */
#pragma once

#include "bpf/abi/wall.h"
#include "user/capture/capture.h"

/* The source's section in the record that a scan makes. */
struct scan_result {
	struct scan scan;
	struct repeat repeats[]; /* of samples in earlier batches */
};

struct scanner_totals {
	uint64_t made;
	uint64_t due;
	uint64_t failed;
	bool lacks_priority;
};

struct scanner;

struct scanner *scanner_open(struct capture *capture, uint64_t interval, struct poller *poller);
void scanner_close(struct scanner *scanner);

/* Has the next scan send every thread's stack, and no repeat. Any thread may call these two. */
void scanner_refresh(struct scanner *scanner);
struct scanner_totals scanner_totals(const struct scanner *scanner);
