#include "user/runtime/hotspot/marking.h"

bool marking_check(struct marking *marking, struct process *process, uint64_t time)
{
	uint64_t epoch;

	if (!marking->counter || marking->checked_at >= time)
		return false;
	marking->checked_at = clock_now(CLOCK_MONOTONIC);
	if (!process_read(process, marking->counter, &epoch, sizeof(epoch)))
		epoch = 0;
	if (epoch == marking->epoch)
		return false;
	marking->epoch = epoch;
	marking->unchanged_since = clock_now(CLOCK_MONOTONIC);
	return true;
}

bool marking_spares(const struct marking *marking, uint64_t running_at)
{
	return marking->epoch && marking->epoch % 2 == 0 && running_at > marking->unchanged_since;
}
