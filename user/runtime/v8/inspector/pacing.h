/* Decides how closely a Node's heap can be followed without slowing it much. */
#pragma once

#include "user/process/process.h"

struct pacing {
	struct process *process;
	uint64_t pause;		/* of the last look, or what is expected of the first */
	uint64_t looked_at;	/* on CLOCK_MONOTONIC, as is next_check_at */
	uint64_t busy_time;	/* of the main thread, at looked_at */
	uint64_t next_check_at; /* no look is due before */
	uint64_t longest_gap;	/* that was wanted between two looks */
};

/* Watches the main thread for a moment, and gives the part of it in which that wanted a CPU. */
double measure_load(struct process *process);

/* Gives the mean bytes between samples, for about so many samples a second at that load. */
uint64_t sampling_interval(double load, uint32_t rate);

/* Gives the time from one look at the heap to the next. */
uint64_t gap_between_looks(uint64_t pause, double load, uint64_t code_size);

void pacing_note_look(struct pacing *pacing, uint64_t pause);
bool pacing_is_look_due(struct pacing *pacing);
