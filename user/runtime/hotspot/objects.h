/* HotSpot's read plan, which copies the Java objects that a sample needs. */
#pragma once

#include "user/runtime/hotspot/heap.h"

void objects_plan_reads(void *state, struct plan_builder *plan);

/* Makes the sample's copies those of jvm->objects. */
void objects_open(struct jvm *jvm, const struct snapshot *snapshot);
