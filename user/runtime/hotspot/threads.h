/* The JVM's record of the sampled thread, from which all the objects that are copied hang. */
#pragma once

#include "user/runtime/hotspot/heap.h"

/* Returns false until the JVM has started its first threads. */
bool threads_find_slot(struct jvm *jvm);

/* Chooses the part of the record to copy, once the continuations have been learnt. */
bool threads_find_fields(struct jvm *jvm);

/* Sets VARIABLE_THREAD, VARIABLE_STATE and VARIABLE_ENTRY, or ends the plan. */
void threads_plan(const struct jvm *jvm, struct plan_builder *plan);

/* Sets VARIABLE_OBJECT from a field of a record outside the heap, given as an address. */
void threads_plan_object(const struct jvm *jvm, struct plan_builder *plan, uint8_t record,
			 struct vm_field field);

/* Gives a word of the sampled thread's record, or 0. */
uint64_t thread_word(const struct jvm *jvm, uint64_t offset);

/* Gives the object that such a word refers to. */
struct object thread_object(const struct jvm *jvm, uint64_t word);
