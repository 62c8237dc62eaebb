/*
 * Threads that wait, for ever: waits [cycle|rival|child|COUNT]...
 * A number is that many threads that sleep throughout. It prints "started" once all are there.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static KEEP_FRAME void work(void)
{
	for (uint64_t end = read_clock(CLOCK_MONOTONIC) + 10000000;
	     read_clock(CLOCK_MONOTONIC) < end;)
		spin(20000);
}

static KEEP_FRAME void rest(void)
{
	usleep(30000);
}

/* Prints the true ratio, which a busy machine moves away from 3. */
static KEEP_FRAME void *cycle(void *unused)
{
	uint64_t started_at = read_clock(CLOCK_MONOTONIC);
	uint64_t worked = 0;

	for (uint64_t now = started_at;;) {
		work();
		worked += read_clock(CLOCK_MONOTONIC) - now;
		rest();
		now = read_clock(CLOCK_MONOTONIC);
		dprintf(STDOUT_FILENO, "%.3f\n",
			(double)(now - started_at - worked) / (double)worked);
	}
	return unused;
}

static KEEP_FRAME void *slumber(void *unused)
{
	pause();
	return unused;
}

/* All of them share one CPU. */
static KEEP_FRAME void *rival(void *unused)
{
	cpu_set_t cpus;
	int first = 0;

	sched_getaffinity(0, sizeof(cpus), &cpus);
	while (!CPU_ISSET(first, &cpus))
		first++;
	CPU_ZERO(&cpus);
	CPU_SET(first, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	spin(UINT64_MAX);
	return unused;
}

static int stay(void *unused __attribute__((unused)))
{
	return pause();
}

/* The parent of a vfork waits as a thread does for a disk. */
static KEEP_FRAME void *child(void *unused)
{
	static char stack[65536] __attribute__((aligned(16)));

	clone(stay, stack + sizeof(stack), CLONE_VFORK, NULL);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (int i = 1; i < argc; i++) {
		for (long count = strtol(argv[i], NULL, 10); count > 0; count--)
			pthread_create(&thread, &small, slumber, NULL);
		if (!strcmp(argv[i], "cycle"))
			pthread_create(&thread, NULL, cycle, NULL);
		if (!strcmp(argv[i], "rival"))
			pthread_create(&thread, NULL, rival, NULL);
		if (!strcmp(argv[i], "child"))
			pthread_create(&thread, NULL, child, NULL);
	}
	puts("started");
	fflush(stdout);
	pause();
	return 0;
}
