#include "user/runtime/hotspot/objects.h"

#include "user/runtime/hotspot/continuations.h"
#include "user/runtime/hotspot/thread_names.h"
#include "user/runtime/hotspot/threads.h"
#include "user/runtime/hotspot/waits.h"

/* Learns all that the plan needs, once the JVM has started. Returns false until then. */
static bool prepare(struct jvm *jvm)
{
	if (jvm->threads.slot)
		return jvm->threads.size;
	if (!jvm_prepare(jvm) || !jvm->transitions || !threads_find_slot(jvm))
		return false;
	heap_learn(&jvm->heap, jvm);
	thread_names_learn(jvm);
	waits_learn(jvm);
	continuations_learn(jvm);
	return jvm->heap.collector && threads_find_fields(jvm);
}

void objects_plan_reads(void *state, struct plan_builder *plan)
{
	struct jvm *jvm = state;

	if (!prepare(jvm))
		return;
	threads_plan(jvm, plan);
	heap_plan_begin(jvm, plan);
	thread_names_plan(jvm, plan);
	waits_plan(jvm, plan);
	continuations_plan(jvm, plan);
	heap_plan_end(jvm, plan);
}

void objects_open(struct jvm *jvm, const struct snapshot *snapshot)
{
	if (snapshot->stack_top && snapshot->stack_top != jvm->process->facts.start_stack)
		jvm->threads.sampled_pointer = snapshot->stack_top;
	copies_clear(&jvm->objects.copies);
	jvm->objects = (struct heap_reader){ 0 };
	if (snapshot->probed[PROBE_PLAN].size && jvm->threads.size)
		jvm->objects = heap_reader_open(&jvm->heap, snapshot);
}
