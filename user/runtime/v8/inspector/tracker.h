/*
 * -e heap on Node. V8's sampling heap profiler chooses the objects and numbers them. A uprobe in it
 * gives each birth, with its size and its whole stack, which V8 would not tell. A thread in the
 * target asks the inspector which of those numbers are left, and V8 collects all garbage to answer.
 */
#pragma once

#include "user/runtime/heap_tracker.h"

extern const struct heap_tracker node_heap_tracker;
