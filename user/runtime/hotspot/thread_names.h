/* A thread's Java name, of which the kernel has at most 15 bytes. */
#pragma once

#include "user/runtime/hotspot/heap.h"

void thread_names_learn(struct jvm *jvm);
void thread_names_plan(const struct jvm *jvm, struct plan_builder *plan);
const char *thread_names_find(void *state, const struct snapshot *snapshot,
			      const char *kernel_name);
