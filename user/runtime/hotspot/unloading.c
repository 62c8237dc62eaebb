#include "user/runtime/hotspot/unloading.h"

/* Rarer unloadings cost even the agent, which reads twice a second, under 1% of its samples. */
#define FREQUENT_WITHIN (30 * SECOND)
/* Where they come this close, waiting for a loss would cost most of a batch of samples. */
#define CONSTANT_WITHIN (2 * SECOND)

void unloading_note_loss(struct unloading *unloading, uint32_t epoch, uint64_t time)
{
	if (unloading->lost_at && epoch != unloading->lossy_epoch &&
	    time < unloading->lost_at + FREQUENT_WITHIN)
		unloading->lossy_until = time + FREQUENT_WITHIN;
	unloading->lossy_epoch = epoch;
	unloading->lost_at = time;
}

void unloading_note(struct unloading *unloading, uint64_t time)
{
	unloading->unloaded_at = time;
	if (time < unloading->lossy_until)
		unloading->lossy_until = time + FREQUENT_WITHIN;
}

bool unloading_is_urgent(const struct unloading *unloading, uint64_t time)
{
	return time < MAX(unloading->lossy_until, unloading->unloaded_at + CONSTANT_WITHIN);
}
