#include "user/runtime/v8/inspector/pacing.h"

#include <fcntl.h>

#include "user/process/memory.h"
#include "user/process/proc_files.h"

#define LOAD_TIME (100 * MILLISECOND)
/* V8's interval cannot change, so it is set from what a busy server allocates in a second. */
#define BYTES_AT_FULL_LOAD (512 * MIB)
#define MIN_LOAD 0.25
#define MIN_INTERVAL (4 * KIB)
/* Looks cost at most one part in so many of the time. */
#define COST_RATIO 50
#define MIN_GAP (200 * MILLISECOND)
#define CHECKS_IN_GAP 10 /* for a change in the load */
/*
 * A collection between two requests makes V8 drop nearly all of a server's optimised code. That
 * cost Express about this much, for each MiB of code beyond what any Node has.
 */
#define RECOVERY_PER_MIB SECOND
#define BASIC_CODE_SIZE (384 * KIB)
#define MAX_CODE_RANGES GIB

/* The file starts with the time on a CPU, and the time spent waiting for one. */
static uint64_t read_busy_time(struct process *process)
{
	g_autoptr(GString) text = proc_read(process_open_proc(process, "schedstat", O_RDONLY));
	char *rest;

	if (!text)
		return clock_now(CLOCK_MONOTONIC);

	uint64_t running = g_ascii_strtoull(text->str, &rest, 10);

	return running + g_ascii_strtoull(rest, NULL, 10);
}

static double load_since(struct process *process, uint64_t time, uint64_t busy_time)
{
	uint64_t busy = read_busy_time(process) - busy_time;
	uint64_t elapsed = MAX(clock_now(CLOCK_MONOTONIC) - time, 1);

	return (double)MIN(busy, elapsed) / (double)elapsed;
}

double measure_load(struct process *process)
{
	uint64_t time = clock_now(CLOCK_MONOTONIC);
	uint64_t busy_time = read_busy_time(process);

	g_usleep(LOAD_TIME / MICROSECOND);
	return load_since(process, time, busy_time);
}

uint64_t sampling_interval(double load, uint32_t rate)
{
	uint64_t bytes = (uint64_t)(MAX(load, MIN_LOAD) * (double)BYTES_AT_FULL_LOAD);

	return MAX(bytes / MAX(rate, 1), MIN_INTERVAL);
}

/* A program that is often idle recovers in time that it has to spare. */
uint64_t gap_between_looks(uint64_t pause, double load, uint64_t code_size)
{
	double mebibytes = (double)(code_size - MIN(code_size, BASIC_CODE_SIZE)) / (double)MIB;
	uint64_t recovery = (uint64_t)(load * mebibytes * (double)RECOVERY_PER_MIB);

	return MAX((pause + recovery) * COST_RATIO, MIN_GAP);
}

/* V8 reserves far more addresses for its code than it fills. */
static uint64_t measure_code(struct process *process)
{
	uint64_t left = MAX_CODE_RANGES;
	uint64_t size = 0;

	FOR_EACH_MAPPING (mapping, &process->space) {
		uint64_t length = MIN(mapping->end - mapping->start, left);

		if (!mapping_is_anonymous(mapping))
			continue;
		size += process_filled_size(process, mapping->start, length);
		left -= length;
	}
	return size;
}

void pacing_note_look(struct pacing *pacing, uint64_t pause)
{
	pacing->pause = pause;
	pacing->looked_at = clock_now(CLOCK_MONOTONIC);
	pacing->busy_time = read_busy_time(pacing->process);
	pacing->next_check_at = pacing->looked_at + gap_between_looks(pause, 0, 0);
}

bool pacing_is_look_due(struct pacing *pacing)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (now < pacing->next_check_at)
		return false;

	double load = load_since(pacing->process, pacing->looked_at, pacing->busy_time);
	uint64_t gap = gap_between_looks(pacing->pause, load, measure_code(pacing->process));

	pacing->longest_gap = MAX(pacing->longest_gap, gap);
	pacing->next_check_at = MIN(pacing->looked_at + gap, now + gap / CHECKS_IN_GAP);
	return now >= pacing->looked_at + gap;
}
