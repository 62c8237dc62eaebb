/* The class of the monitor that a thread waits for, or of the lock that it is parked on. */
#pragma once

#include "user/runtime/hotspot/heap.h"

void waits_learn(struct jvm *jvm);
void waits_plan(const struct jvm *jvm, struct plan_builder *plan);

/* Gives the innermost Java frame a callee that names the class, if the thread waits for one. */
void waits_mark(struct jvm *jvm, GArray *frames);
