#include "user/runtime/hotspot/redefinitions.h"

static bool read_count(const struct redefinitions *redefinitions, struct process *process,
		       const struct hotspot_layout *layout, uint64_t *count)
{
	uint8_t is_able = 0;

	if (redefinitions->counter)
		return process_read(process, redefinitions->counter, count, sizeof(*count));
	if (layout->can_redefine.exists &&
	    !process_read(process, layout->can_redefine.offset, &is_able, sizeof(is_able)))
		return false;
	*count = is_able ? (uint64_t)vm_read(process,
					     (uint64_t)vm_read(process, 0, layout->java_heap),
					     layout->collections)
			 : 0;
	return true;
}

void redefinitions_check(struct redefinitions *redefinitions, struct process *process,
			 const struct hotspot_layout *layout)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);
	uint64_t count;

	if (!read_count(redefinitions, process, layout, &count))
		return;
	if (count != redefinitions->count)
		redefinitions->unchanged_since = clock_now(CLOCK_MONOTONIC);
	redefinitions->count = count;
	redefinitions->checked_at = now;
}

bool redefinitions_spare(const struct redefinitions *redefinitions, uint64_t from, uint64_t until)
{
	/* A JVM that has exited cannot be checked, and is trusted if it never had one. */
	if (!redefinitions->count)
		return true;
	return redefinitions->counter && redefinitions->unchanged_since <= from &&
	       until <= redefinitions->checked_at;
}
