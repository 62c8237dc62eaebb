/* The processors whose profiles every build can read. */
#pragma once

enum processor {
	PROCESSOR_X86_64,
	PROCESSOR_AARCH64,
	PROCESSOR_UNKNOWN, /* from a later release */
	PROCESSOR_COUNT,
};

/* The names are those that `uname -m` prints. */
const char *processor_name(enum processor processor);
enum processor processor_named(const char *name);
