/* Runs the product from its options to its output, the same way for a recording and a replay. */
#pragma once

#include "tests/replay/host.h"
#include "user/cli/options.h"

struct pipeline {
	GStrv arguments;
	struct options options;
	struct recorder *recorder;
};

struct result {
	GString *folded;
	GString *counters;
	struct misses misses;
};

/* Takes the fixture's settings "arguments" and "pid". Ends the program on failure. */
void pipeline_start(struct pipeline *pipeline, struct fixture *fixture,
		    const struct host_source *source);
struct result pipeline_finish(struct pipeline *pipeline);

void result_clear(struct result *result);

/* Writes STEM.folded and STEM.json. */
bool result_save(const struct result *result, const char *stem, GError **error);
