/* Keeps a job whose size a target chooses to a share of the time. */
#pragma once

#include "resolve/base/base.h"

struct cpu_budget {
	unsigned int one_part_in; /* With 4, the job may take a quarter of the time. */
	bool counts_waiting;	  /* The job is charged for slow reads too. */

	uint64_t paid_at; /* By this time, the work done so far is within the share. */
	uint64_t began_at;
	uint64_t clock_at_begin;
};

/* Returns false if the job is more than `credit` ahead of its share, and has to wait. */
bool cpu_budget_begin(struct cpu_budget *budget, uint64_t credit);

/* Charges the time that this thread has taken since cpu_budget_begin. */
void cpu_budget_end(struct cpu_budget *budget);
