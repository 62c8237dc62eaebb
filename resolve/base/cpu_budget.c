#include "resolve/base/cpu_budget.h"

static uint64_t charged_clock(const struct cpu_budget *budget)
{
	return clock_now(budget->counts_waiting ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
}

bool cpu_budget_begin(struct cpu_budget *budget, uint64_t credit)
{
	budget->began_at = clock_now(CLOCK_MONOTONIC);
	budget->clock_at_begin = charged_clock(budget);
	return budget->paid_at <= budget->began_at + credit;
}

void cpu_budget_end(struct cpu_budget *budget)
{
	uint64_t cost = charged_clock(budget) - budget->clock_at_begin;

	budget->paid_at = MAX(budget->paid_at, budget->began_at) + cost * budget->one_part_in;
}
