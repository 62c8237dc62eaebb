/* The JVM's record of the sampled thread, from which all the objects that are copied hang. */
#pragma once

#include "user/runtime/hotspot/heap.h"
#include "user/runtime/hotspot/vm_structs.h"

struct threads {
	uint32_t slot; /* where a thread has its record, from the thread pointer; 0 until known */
	/* This part of the record is copied. */
	uint32_t first_field;
	uint32_t size;
};

/* Learns all that the plan needs, once the JVM has started. Returns false until then. */
bool threads_prepare(struct jvm *jvm);
void threads_plan_reads(void *state, struct plan_builder *plan);

/* Sets VARIABLE_OBJECT from a field of a record outside the heap, given as an address. */
void threads_plan_object(const struct jvm *jvm, struct plan_builder *plan, uint8_t record,
			 struct vm_field field);

/* Gives a word of the sampled thread's record, or 0. */
uint64_t thread_word(const struct jvm *jvm, uint64_t offset);

/* Gives the object that such a word refers to. */
struct object thread_object(const struct jvm *jvm, uint64_t word);
