/* Work is measured in CPU time, so that a busy machine changes no test's sample counts. */
#pragma once

#include <stdint.h>
#include <time.h>

#ifdef __aarch64__
#define ELF_MACHINE EM_AARCH64
#else
#define ELF_MACHINE EM_X86_64
#endif

#ifdef __clang__
#define KEEP_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define KEEP_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t cpu_time_after(uint64_t milliseconds)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000;
}

static inline __attribute__((always_inline)) void spin(uint64_t rounds)
{
	for (uint64_t i = 0; i < rounds; i++)
		__asm__ volatile("");
}

static inline __attribute__((always_inline)) void spin_for(uint64_t milliseconds)
{
	for (uint64_t end = cpu_time_after(milliseconds); cpu_time_after(0) < end;)
		spin(1000000);
}
