/* -e heap on HotSpot: jitprof's side of the agent in user/runtime/hotspot/jvmti. */
#pragma once

extern const struct heap_tracker hotspot_heap_tracker;
