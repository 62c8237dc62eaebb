/* Runs for ever: in inlined code, a callback, a signal handler, the vDSO and the kernel. */
#include <signal.h>
#include <stdlib.h>

#include "tests/workloads/workload.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

static volatile uint64_t sink;

static ALWAYS_INLINE void wl_leaf(void)
{
	for (int i = 0; i < 20000; i++)
		sink += (uint64_t)i;
}

static ALWAYS_INLINE void wl_middle(void)
{
	wl_leaf();
}

static KEEP_FRAME void wl_outer(void)
{
	wl_middle();
}

static KEEP_FRAME int wl_compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static KEEP_FRAME void wl_sort(void)
{
	int numbers[256];

	for (int i = 0; i < 256; i++)
		numbers[i] = i * 7919 % 257;
	qsort(numbers, 256, sizeof(*numbers), wl_compare);
}

static KEEP_FRAME void wl_handler(int number __attribute__((unused)))
{
	for (int i = 0; i < 300; i++)
		read_clock(CLOCK_MONOTONIC);
}

int main(void)
{
	signal(SIGUSR1, wl_handler);
	for (;;) {
		wl_outer();
		wl_sort();
		raise(SIGUSR1);
	}
}
