#include "user/runtime/hotspot/jvm.h"

#include <fcntl.h>

#include "bpf/abi/hotspot.h"
#include "user/process/proc_files.h"
#include "user/runtime/hotspot/allocations.h"
#include "user/runtime/hotspot/blobs.h"
#include "user/runtime/hotspot/interpreter.h"
#include "user/runtime/hotspot/methods.h"
#include "user/runtime/hotspot/precision.h"
#include "user/runtime/runtimes.h"

#define RETRY_INTERVAL MILLISECOND
#define PATIENCE (SECOND / 2)
#define BACK_OFF 100
#define MAX_WORK_PER_SAMPLE (16 * MIB)
#define WORK_PER_READ 256
#define MAX_CACHED_SIZE (128 * MIB)
#define MAX_SEGMENT_SHIFT 16
#define MAX_CACHED_METHODS 262144
#define MAX_CACHED_BLOBS 131072

struct jvm *jvm_new(struct process *process, const struct vm_exports *exports)
{
	struct jvm *jvm = g_new0(struct jvm, 1);

	jvm->process = process;
	jvm->exports = *exports;
	jvm->redefinitions.counter = exports->redefinition_counter;
	jvm->blobs = g_tree_new_full(compare_leading_u64_with_data, NULL, (GDestroyNotify)blob_free,
				     NULL);
	jvm->methods = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)method_free);
	jvm->names = g_string_chunk_new(4 * KIB);
	jvm->dropped_blobs = g_ptr_array_new_with_free_func((GDestroyNotify)blob_free);
	jvm->dropped_methods = g_ptr_array_new_with_free_func((GDestroyNotify)method_free);
	return jvm;
}

void jvm_free(struct jvm *jvm)
{
	g_tree_unref(jvm->blobs);
	g_hash_table_unref(jvm->methods);
	g_string_chunk_free(jvm->names);
	g_ptr_array_unref(jvm->dropped_blobs);
	g_ptr_array_unref(jvm->dropped_methods);
	interpreter_free(jvm->interpreter);
	g_free(jvm->obstacle);
	g_free(jvm);
}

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
	jvm->obstacle = g_strdup_printf("this JVM's layout is not known: it has no %.*s",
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

/* The JVM sets all of these up, one after the other, before it runs any Java. */
static void read_roots(struct jvm *jvm)
{
	if (!jvm->has_layout)
		read_layout(jvm);
	if (!jvm->has_layout)
		return;
	redefinitions_check(&jvm->redefinitions, jvm->process, &jvm->layout);
	jvm->interpreter = interpreter_read(jvm);
	read_heaps(jvm);
	jvm->call_stub_return = (uint64_t)vm_read(jvm->process, 0, jvm->layout.call_stub_return);
	if (jvm->interpreter)
		jvm->unload_counter = hotspot_find_unload_counter(jvm->process, &jvm->layout);
}

bool jvm_prepare(struct jvm *jvm)
{
	if (jvm->obstacle || jvm->interpreter || clock_now(CLOCK_MONOTONIC) < jvm->next_try_at)
		return jvm->heap_count;

	uint64_t started_at = clock_now(CLOCK_THREAD_CPUTIME_ID);

	read_roots(jvm);

	uint64_t cost = clock_now(CLOCK_THREAD_CPUTIME_ID) - started_at;

	/* One that never gets that far must not have its tables read again for every frame. */
	jvm->time_spent_trying += cost;
	jvm->next_try_at = clock_now(CLOCK_MONOTONIC) + RETRY_INTERVAL +
			   (jvm->time_spent_trying > PATIENCE ? BACK_OFF * cost : 0);
	return jvm->heap_count;
}

bool jvm_may_read(struct jvm *jvm, size_t size)
{
	jvm->sample_work += WORK_PER_READ + size;
	return jvm->sample_work <= MAX_WORK_PER_SAMPLE;
}

static void forget(void *state)
{
	struct jvm *jvm = state;

	g_tree_remove_all(jvm->blobs);
	g_hash_table_remove_all(jvm->methods);
	g_string_chunk_clear(jvm->names);
	jvm->dropped_count = 0;
	jvm->cached_size = 0;
}

/* Classes that come and go would otherwise leave their names behind for ever. */
static void forget_all_if_full(struct jvm *jvm)
{
	if (g_hash_table_size(jvm->methods) + jvm->dropped_count >= MAX_CACHED_METHODS ||
	    g_tree_nnodes(jvm->blobs) >= MAX_CACHED_BLOBS || jvm->cached_size >= MAX_CACHED_SIZE)
		forget(jvm);
}

void jvm_enter_sample(struct jvm *jvm, const struct snapshot *snapshot)
{
	const uint32_t *unloads = snapshot->probed[PROBE_HOTSPOT].data;

	if (jvm->sample_time == snapshot->moment.time)
		return;
	jvm->sample_time = snapshot->moment.time;
	jvm->sample_work = 0;
	/* A sample from before the counter was found is safe only if nothing was ever unloaded. */
	jvm->sample_has_epoch = jvm->unload_counter;
	jvm->sample_epoch = unloads ? *unloads : 0;
	if (jvm->redefinitions.checked_at < jvm->sample_time)
		redefinitions_check(&jvm->redefinitions, jvm->process, &jvm->layout);
	jvm->dropped_count += jvm->dropped_methods->len;
	g_ptr_array_set_size(jvm->dropped_blobs, 0);
	g_ptr_array_set_size(jvm->dropped_methods, 0);
	forget_all_if_full(jvm);
}

static void *attach(struct process *process, const struct mapping *mapping)
{
	struct vm_exports exports = vm_exports_of(mapping);
	struct jvm *jvm = jvm_new(process, &exports);

	precision_find_bounds(jvm, mapping);
	return jvm;
}

static void detach(void *state)
{
	jvm_free(state);
}

static bool configure_probe(void *state, struct process *process G_GNUC_UNUSED,
			    struct probe_config *config)
{
	struct jvm *jvm = state;
	bool is_ready = jvm_prepare(jvm);
	struct hotspot_probe probe = {
		.unloads_address = jvm->unload_counter,
		.class_name = (uint32_t)jvm->layout.class_name.offset,
		.symbol_length = (uint32_t)jvm->layout.symbol_length.offset,
		.symbol_text = jvm->layout.symbol_text.offset,
	};

	memcpy(config, &probe, sizeof(probe));
	return is_ready;
}

static const char *obstacle(void *state)
{
	struct jvm *jvm = state;

	if (jvm_prepare(jvm))
		return NULL;
	return jvm->obstacle ? jvm->obstacle
			     : "the JVM's memory could not be read, which takes CAP_SYS_PTRACE";
}

const struct runtime hotspot_runtime = {
	.name = "hotspot",
	.marker = "gHotSpotVMStructs",
	.naming_switch =
		"run jcmd PID Compiler.perfmap during the recording, and start Java with -XX:+PreserveFramePointer",
	.attach = attach,
	.detach = detach,
	.forget = forget,
	.step = jvm_step,
	.configure_probe = configure_probe,
	.probe = PROBE_HOTSPOT,
	.obstacle = obstacle,
	.cause_of_gaps =
		"their methods were gone before jitprof could read them; a lower -F helps it to keep up",
	.precision_switch =
		"add --precise to jitprof, or start Java with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
	.ask_for_precision = precision_turn_on,
	.is_precise = precision_is_on,
	.uprobes = hotspot_uprobes,
	.name_class = hotspot_name_class,
};
