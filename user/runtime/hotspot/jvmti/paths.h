/* Turns the graph's chains of holders into a tree of steps, in which like objects share a path. */
#pragma once

#include "user/runtime/hotspot/jvmti/graph.h"

/* Sends the path to each survivor. The nodes lose their depths. False if memory has run out. */
bool paths_send(struct graph *graph, const struct survivors *survivors, struct channel *channel);
