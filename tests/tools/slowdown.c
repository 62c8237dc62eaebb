/*
 * For tools/bench: slowdown SECONDS PROGRESS PROFILER... Switches the perf events of running
 * profilers off and on in turn, and prints for each by how many percent the file PROGRESS grows
 * slower while they are on. A host's speed drifts by more than a profiler costs, but not within
 * a pair of slices.
 */
#include <err.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SLICE_MICROSECONDS 10000
#define MAX_PAIRS 4096
#define MAX_PROFILERS 8

struct events {
	int *fds;
	size_t count;
};

struct progress {
	double seconds;
	off_t bytes;
};

static struct events borrow_events(pid_t profiler)
{
	int process = pidfd_open(profiler, 0);
	char pattern[64];
	glob_t paths;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", profiler);
	if (process < 0 || glob(pattern, 0, NULL, &paths))
		err(EXIT_FAILURE, "process %d", profiler);

	struct events events = { calloc(paths.gl_pathc, sizeof(int)), 0 };

	for (size_t i = 0; events.fds && i < paths.gl_pathc; i++) {
		const char *path = paths.gl_pathv[i];
		char link[64] = "";

		if (readlink(path, link, sizeof(link) - 1) > 0 &&
		    !strcmp(link, "anon_inode:[perf_event]"))
			events.fds[events.count++] = pidfd_getfd(
				process, (int)strtol(strrchr(path, '/') + 1, NULL, 10), 0);
	}
	globfree(&paths);
	if (!events.count)
		errx(EXIT_FAILURE, "process %d has no perf events", profiler);
	return events;
}

static void switch_events(const struct events *events, bool on)
{
	for (size_t i = 0; i < events->count; i++) {
		if (ioctl(events->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			err(EXIT_FAILURE, "cannot switch a perf event");
	}
}

static struct progress read_progress(const char *path)
{
	struct timespec now;
	struct stat file;

	if (stat(path, &file) || clock_gettime(CLOCK_MONOTONIC, &now))
		err(EXIT_FAILURE, "%s", path);
	return (struct progress){ (double)now.tv_sec + (double)now.tv_nsec / 1e9, file.st_size };
}

/* So that a slice holds whole rounds. */
static struct progress await_progress(const char *path)
{
	struct progress before = read_progress(path);
	struct progress now;

	do
		now = read_progress(path);
	while (now.bytes == before.bytes && now.seconds < before.seconds + 1);
	return now;
}

static double speed_in_slice(const char *path)
{
	struct progress start = await_progress(path);

	usleep(SLICE_MICROSECONDS);

	struct progress end = await_progress(path);

	return (double)(end.bytes - start.bytes) / (end.seconds - start.seconds);
}

static double slowdown_in_pair(const struct events *events, const char *path)
{
	double unsampled = speed_in_slice(path);

	switch_events(events, true);

	double sampled = speed_in_slice(path);

	switch_events(events, false);
	return 100 * (1 - sampled / unsampled);
}

static int compare_doubles(const void *left, const void *right)
{
	double first = *(const double *)left;
	double second = *(const double *)right;

	return (first > second) - (first < second);
}

/* The mean of the middle half: a slice in which the host took the CPU away says nothing. */
static double typical(double *values, size_t count)
{
	size_t dropped = count / 4;
	double sum = 0;

	qsort(values, count, sizeof(*values), compare_doubles);
	for (size_t i = dropped; i < count - dropped; i++)
		sum += values[i];
	return sum / (double)(count - 2 * dropped);
}

int main(int argc, char **argv)
{
	static double slowdowns[MAX_PROFILERS][MAX_PAIRS];
	static struct events events[MAX_PROFILERS];
	int profilers = argc - 3;
	size_t count = 0;

	if (profilers < 1 || profilers > MAX_PROFILERS)
		errx(2, "usage: slowdown SECONDS PROGRESS PROFILER...");
	for (int i = 0; i < profilers; i++) {
		events[i] = borrow_events((pid_t)strtol(argv[3 + i], NULL, 10));
		switch_events(&events[i], false);
	}

	double end = read_progress(argv[2]).seconds + strtod(argv[1], NULL);

	do {
		for (int i = 0; i < profilers; i++)
			slowdowns[i][count] = slowdown_in_pair(&events[i], argv[2]);
	} while (++count < MAX_PAIRS && read_progress(argv[2]).seconds < end);
	for (int i = 0; i < profilers; i++)
		printf("%f\n", typical(slowdowns[i], count));
	return EXIT_SUCCESS;
}
