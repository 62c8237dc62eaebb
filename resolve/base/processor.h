/* The processors whose profiles every build can read. */
#pragma once

/* Profiles store these numbers. */
enum processor {
	PROCESSOR_X86_64,
	PROCESSOR_AARCH64,
	PROCESSOR_UNKNOWN, /* from a later release */
};
