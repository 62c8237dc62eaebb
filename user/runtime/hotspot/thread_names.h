/* A thread's Java name, of which the kernel has at most 15 bytes. */
#pragma once

#include "user/runtime/hotspot/heap.h"

struct thread_names {
	uint64_t string_class;
	/* These are offsets of fields. JDK 8 has no coder, as all of its strings are UTF-16. */
	uint32_t name;
	uint32_t value;
	uint32_t coder;
	uint64_t array_class; /* of a string's value, once one has been seen */
	uint32_t elements;
	GHashTable *latest; /* by tid, or NULL */
};

void thread_names_learn(struct jvm *jvm);
void thread_names_plan(const struct jvm *jvm, struct plan_builder *plan);
const char *thread_names_find(void *state, const struct snapshot *snapshot,
			      const char *kernel_name);
