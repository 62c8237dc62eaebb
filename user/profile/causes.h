/* Why a sample is truncated, and why it is unnamed. It has at most one cause of each. */
#pragma once

enum cause {
	CAUSE_NONE,

	TRUNCATED_RING_FULL,
	TRUNCATED_TOO_DEEP,
	TRUNCATED_UNREADABLE_FILE,
	TRUNCATED_UNKNOWN_MAPPING,
	TRUNCATED_THREAD_WOKE,
	TRUNCATED_NO_UNWIND_INFO,
	TRUNCATED_IN_UNNAMED_CODE,
	TRUNCATED_IN_RUNTIME, /* at a frame that a runtime knows, and could not leave */
	TRUNCATED_FRAME_POINTERS,
	TRUNCATED_VIRTUAL_THREAD,
	TRUNCATED_OTHER_STACK,
	TRUNCATED_32_BIT,
	TRUNCATED_KERNEL,

	UNNAMED_RING_FULL,
	UNNAMED_NO_TABLE,
	UNNAMED_UNLISTED,
	UNNAMED_AMBIGUOUS,
	UNNAMED_UNREAD, /* by a runtime that takes names from the process's memory */
	UNNAMED_INTERPRETED,

	CAUSE_COUNT,
};

#define FIRST_UNNAMED_CAUSE UNNAMED_RING_FULL

/* The name is saved in profiles, and is the key in --stats. */
const char *cause_name(enum cause cause);

/* CAUSE_NONE for a name that this version does not know. */
enum cause cause_find(const char *name);
