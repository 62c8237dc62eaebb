#include "user/profile/causes.h"

#include <string.h>

static const char *const names[CAUSE_COUNT] = {
	[CAUSE_NONE] = "",
	[TRUNCATED_RING_FULL] = "truncated_ring_full",
	[TRUNCATED_TOO_DEEP] = "truncated_too_deep",
	[TRUNCATED_UNREADABLE_FILE] = "truncated_unreadable_file",
	[TRUNCATED_UNKNOWN_MAPPING] = "truncated_unknown_mapping",
	[TRUNCATED_THREAD_WOKE] = "truncated_thread_woke",
	[TRUNCATED_NO_UNWIND_INFO] = "truncated_no_unwind_info",
	[TRUNCATED_IN_UNNAMED_CODE] = "truncated_in_unnamed_code",
	[TRUNCATED_IN_RUNTIME] = "truncated_in_runtime",
	[TRUNCATED_FRAME_POINTERS] = "truncated_frame_pointers",
	[TRUNCATED_VIRTUAL_THREAD] = "truncated_virtual_thread",
	[TRUNCATED_OTHER_STACK] = "truncated_other_stack",
	[TRUNCATED_32_BIT] = "truncated_32_bit",
	[TRUNCATED_KERNEL] = "truncated_kernel",
	[UNNAMED_RING_FULL] = "unnamed_ring_full",
	[UNNAMED_NO_TABLE] = "unnamed_no_table",
	[UNNAMED_UNLISTED] = "unnamed_unlisted",
	[UNNAMED_AMBIGUOUS] = "unnamed_ambiguous",
	[UNNAMED_UNREAD] = "unnamed_unread",
	[UNNAMED_INTERPRETED] = "unnamed_interpreted",
};

const char *cause_name(enum cause cause)
{
	return names[cause];
}

enum cause cause_find(const char *name)
{
	for (enum cause cause = CAUSE_NONE; cause < CAUSE_COUNT; cause++) {
		if (!strcmp(names[cause], name))
			return cause;
	}
	return CAUSE_NONE;
}
