#include "resolve/base/processor.h"

#include <string.h>

static const char *const names[PROCESSOR_COUNT] = { "x86_64", "aarch64", "unknown" };

const char *processor_name(enum processor processor)
{
	return names[processor];
}

enum processor processor_named(const char *name)
{
	enum processor processor = 0;

	while (processor < PROCESSOR_UNKNOWN && strcmp(names[processor], name) != 0)
		processor++;
	return processor;
}
