/* A time namespace shifts the clocks that a process sees, but not those that BPF and perf use. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* What a namespace adds, in nanoseconds and modulo 2^64. */
struct clock_offsets {
	uint64_t monotonic;
	uint64_t boottime;
};

/* Parses the text of /proc/PID/timens_offsets, which may be NULL. */
struct clock_offsets parse_clock_offsets(const char *text);

const struct clock_offsets *own_clock_offsets(void);

/* Returns the time as the kernel has it, outside any time namespace. */
uint64_t clock_now(clockid_t clock);
uint64_t timespec_ns(struct timespec time);
