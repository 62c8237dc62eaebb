#include "user/runtime/hotspot/threads.h"

#include "user/runtime/hotspot/processor.h"

#define SEARCHED_WORDS 512

/* The second to start is the reference handler. By then, the JVM has loaded its own classes. */
static uint64_t find_a_later_thread(const struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct process *process = jvm->process;
	uint64_t list = (uint64_t)vm_read(process, 0, layout->thread_list);
	uint64_t newest = (uint64_t)vm_read(process, 0, layout->newest_thread);

	if (!list)
		return newest && vm_read(process, newest, layout->older_thread) ? newest : 0;
	if (vm_read(process, list, layout->thread_count) < 2)
		return 0;
	return vm_read_word(process,
			    (uint64_t)vm_read(process, list, layout->thread_array) + WORD_SIZE);
}

static uint64_t pthread_of(const struct jvm *jvm, uint64_t thread)
{
	uint64_t native = (uint64_t)vm_read(jvm->process, thread, jvm->layout.native_thread);

	return (uint64_t)vm_read(jvm->process, native, jvm->layout.pthread);
}

/* Each thread's record is kept with pthread_setspecific, so it lies a little above the pthread. */
static uint64_t find_slot(const struct jvm *jvm, uint64_t thread)
{
	uint64_t words[SEARCHED_WORDS];
	size_t size =
		process_read_some(jvm->process, pthread_of(jvm, thread), words, sizeof(words));

	/* In glibc, a later match is the thread's argument, which attached threads lack. */
	for (size_t i = 1; i < size / WORD_SIZE; i++) {
		if (words[i] == thread)
			return i * WORD_SIZE;
	}
	return 0;
}

/* Only a sample tells a thread pointer. Its thread is the one whose pthread is just below it. */
static uint64_t find_pthread_size(const struct jvm *jvm, uint64_t slot)
{
	uint64_t pointer = jvm->threads.sampled_pointer;
	uint64_t words[SEARCHED_WORDS];
	uint64_t first = pointer - sizeof(words);
	size_t size =
		pointer ? process_read_some(jvm->process, first + slot, words, sizeof(words)) : 0;

	for (size_t i = size / WORD_SIZE; i-- > 0;) {
		if (words[i] && pthread_of(jvm, words[i]) == first + i * WORD_SIZE)
			return sizeof(words) - i * WORD_SIZE;
	}
	return 0;
}

bool threads_find_fields(struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	const uint64_t offsets[] = { layout->thread_object.offset,   layout->thread_activity.offset,
				     layout->entered_monitor.offset, layout->awaited_monitor.offset,
				     layout->mounted_thread.offset,  jvm->continuations.entry };
	uint64_t first = UINT32_MAX;
	uint64_t last = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
		first = offsets[i] ? MIN(first, offsets[i]) : first;
		last = MAX(last, offsets[i]);
	}
	if (!layout->thread_object.exists || !layout->thread_activity.exists ||
	    last - first > PLAN_MAX_COPY_SIZE - WORD_SIZE)
		return false;
	jvm->threads.first_field = (uint32_t)first;
	jvm->threads.size = (uint32_t)(last - first + WORD_SIZE);
	return true;
}

bool threads_find_slot(struct jvm *jvm)
{
	uint64_t thread = find_a_later_thread(jvm);
	uint64_t slot = thread ? find_slot(jvm, thread) : 0;
	uint64_t below = slot && !thread_pointer_is_pthread ? find_pthread_size(jvm, slot) : 0;

	jvm->threads.sampled_pointer = 0;
	jvm->threads.slot = below || thread_pointer_is_pthread ? (int32_t)(slot - below) : 0;
	return jvm->threads.slot;
}

static int32_t in_copy(const struct jvm *jvm, uint64_t offset)
{
	return (int32_t)(offset - jvm->threads.first_field);
}

/* The collector's threads have a shorter record, with no activity in it. */
void threads_plan(const struct jvm *jvm, struct plan_builder *plan)
{
	const struct threads *threads = &jvm->threads;

	plan_load(plan, VARIABLE_THREAD, PLAN_THREAD_POINTER, threads->slot);
	plan_copy(plan, VARIABLE_THREAD, (int32_t)threads->first_field, (uint16_t)threads->size);
	plan_field(plan, VARIABLE_STATE, in_copy(jvm, jvm->layout.thread_activity.offset));
	plan_low_half(plan, VARIABLE_STATE);
	plan_set(plan, VARIABLE_OBJECT, VARIABLE_STATE, -ACTIVITY_IN_NATIVE);
	plan_constant(plan, VARIABLE_SCRATCH, ACTIVITY_LIMIT - ACTIVITY_IN_NATIVE);
	plan_jump_if(plan, VARIABLE_OBJECT, PLAN_IF_NOT_BELOW, VARIABLE_SCRATCH, PLAN_END);
	if (jvm->continuations.entry)
		plan_field(plan, VARIABLE_ENTRY, in_copy(jvm, jvm->continuations.entry));
	plan_note(plan, NOTE_THREAD, VARIABLE_THREAD);
}

/* Until JDK 15, such records held references, and the collector updated them. */
void threads_plan_object(const struct jvm *jvm, struct plan_builder *plan, uint8_t record,
			 struct vm_field field)
{
	plan_load(plan, VARIABLE_OBJECT, record, (int32_t)field.offset);
	if (jvm->layout.thread_object.is_handle)
		heap_plan_handle(&jvm->heap, plan);
}

uint64_t thread_word(const struct jvm *jvm, uint64_t offset)
{
	const struct copies *copies = &jvm->objects.copies;
	uint64_t thread;

	if (!offset || !copies->index || !copied_note(copies, HOTSPOT_NAME, NOTE_THREAD, &thread))
		return 0;
	return word_in(copied_at(copies, thread + jvm->threads.first_field),
		       offset - jvm->threads.first_field);
}

struct object thread_object(const struct jvm *jvm, uint64_t word)
{
	if (!word)
		return (struct object){ 0 };
	return jvm->layout.thread_object.is_handle ? heap_handle(&jvm->objects, word)
						   : heap_follow(&jvm->objects, word);
}
