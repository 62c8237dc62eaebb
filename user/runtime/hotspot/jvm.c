#include "user/runtime/hotspot/jvm.h"

#include <fcntl.h>

#include "user/process/proc_files.h"
#include "user/runtime/hotspot/interpreter.h"

#define RETRY_INTERVAL MILLISECOND
#define PREPARING_CREDIT (50 * SECOND) /* which half a second of work uses up */
#define MAX_SEGMENT_SHIFT 16

static bool was_started_with(struct process *process, const char *flag)
{
	static const char *const variables[] = { "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS" };
	g_autoptr(GString) command = proc_read(process_open_proc(process, "cmdline", O_RDONLY));

	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		g_autofree char *options = process_getenv(process, variables[i]);

		if (options && strstr(options, flag))
			return true;
	}
	return command && memmem(command->str, command->len, flag, strlen(flag) + 1);
}

static void read_layout(struct jvm *jvm)
{
	g_autoptr(GHashTable) vm_structs = vm_structs_read(jvm->process, &jvm->exports);
	const char *missing = vm_structs ? hotspot_layout_fill(&jvm->layout, vm_structs) : NULL;

	jvm->has_layout = vm_structs && !missing;
	if (!missing)
		return;
	jvm->keeps_frame_pointer = was_started_with(jvm->process, "-XX:+PreserveFramePointer");
	jvm->why_unsupported = g_strdup_printf("this JVM's layout is not known: it has no %.*s",
					       (int)strcspn(missing, " "), missing);
}

static void add_heap(struct jvm *jvm, uint64_t address)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct process *process = jvm->process;
	struct code_heap heap = {
		.start = (uint64_t)vm_read(process, address + layout->heap_memory.offset,
					   layout->space_low),
		.end = (uint64_t)vm_read(process, address + layout->heap_memory.offset,
					 layout->space_high),
		.segment_map = (uint64_t)vm_read(process, address + layout->heap_segment_map.offset,
						 layout->space_low),
		.segment_shift =
			(unsigned int)vm_read(process, address, layout->heap_segment_shift),
	};

	if (heap.start && heap.segment_map && heap.segment_shift &&
	    heap.segment_shift <= MAX_SEGMENT_SHIFT)
		jvm->heaps[jvm->heap_count++] = heap;
}

static void read_heaps(struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t array = (uint64_t)vm_read(jvm->process, 0, layout->heaps);
	uint64_t elements = (uint64_t)vm_read(jvm->process, array, layout->array_data);
	int64_t count = vm_read(jvm->process, array, layout->array_length);

	jvm->heap_count = 0;
	if (layout->only_heap.exists)
		add_heap(jvm, (uint64_t)vm_read(jvm->process, 0, layout->only_heap));
	for (int64_t i = 0; i < count && jvm->heap_count < MAX_CODE_HEAPS && i < MAX_CODE_HEAPS;
	     i++)
		add_heap(jvm, vm_read_word(jvm->process, elements + (uint64_t)i * WORD_SIZE));
}

/* It may have been a moment ago, and the first batch of samples must not be lost to find out. */
static void note_earlier_unloading(struct jvm *jvm)
{
	uint32_t count;

	if (jvm->unload_counter &&
	    process_read(jvm->process, jvm->unload_counter, &count, sizeof(count)) && count)
		unloading_note(&jvm->unloading, clock_now(CLOCK_MONOTONIC));
}

/* The JVM sets all of these up, one after the other, before it runs any Java. */
static void read_roots(struct jvm *jvm)
{
	if (!jvm->has_layout)
		read_layout(jvm);
	if (!jvm->has_layout)
		return;
	redefinitions_check(&jvm->redefinitions, jvm->process, &jvm->layout);
	jvm->transitions = interpreter_read(jvm->process, &jvm->layout);
	read_heaps(jvm);
	jvm->call_stub_return = (uint64_t)vm_read(jvm->process, 0, jvm->layout.call_stub_return);
	if (jvm->transitions)
		jvm->unload_counter = hotspot_find_unload_counter(jvm->process, &jvm->layout);
	note_earlier_unloading(jvm);
}

bool jvm_prepare(struct jvm *jvm)
{
	if (jvm->why_unsupported || jvm->transitions ||
	    clock_now(CLOCK_MONOTONIC) < jvm->next_try_at)
		return jvm->heap_count;
	/* One that never gets that far must not have its tables read again for every sample. */
	if (cpu_budget_begin(&jvm->preparing, PREPARING_CREDIT)) {
		read_roots(jvm);
		cpu_budget_end(&jvm->preparing);
	}
	jvm->next_try_at = clock_now(CLOCK_MONOTONIC) + RETRY_INTERVAL;
	return jvm->heap_count;
}
