#include "user/runtime/hotspot/hotspot.h"

#include "bpf/abi/hotspot.h"
#include "user/runtime/hotspot/allocations.h"
#include "user/runtime/hotspot/methods.h"
#include "user/runtime/hotspot/objects.h"
#include "user/runtime/hotspot/precision.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/thread_names.h"
#include "user/runtime/hotspot/tracker/tracker.h"
#include "user/runtime/hotspot/waits.h"
#include "user/runtime/hotspot/walk.h"

#define MAX_CACHED_SIZE (128 * MIB)
#define MAX_CACHED_METHODS 262144
#define MAX_CACHED_BLOBS 131072

/* What a libjvm's symbols tell, by addresses in the file. */
struct libjvm {
	struct vm_exports exports;
	struct code_counters counters;
};

struct jvm *jvm_new(struct process *process, const struct vm_exports *exports)
{
	struct jvm *jvm = g_new0(struct jvm, 1);

	jvm->process = process;
	jvm->exports = *exports;
	jvm->preparing.one_part_in = 100;
	jvm->redefinitions.counter = exports->redefinition_counter;
	jvm->blobs = g_tree_new_full(compare_leading_u64_with_data, NULL, (GDestroyNotify)blob_free,
				     NULL);
	jvm->blob_hints = g_new0(struct blob *, BLOB_HINTS);
	jvm->methods = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)method_free);
	jvm->classes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	jvm->tables = block_cache_new(process);
	jvm->names = g_string_chunk_new(4 * KIB);
	jvm->dropped_blobs = g_ptr_array_new_with_free_func((GDestroyNotify)blob_free);
	jvm->dropped_methods = g_ptr_array_new_with_free_func((GDestroyNotify)method_free);
	return jvm;
}

void jvm_free(struct jvm *jvm)
{
	g_tree_unref(jvm->blobs);
	g_free(jvm->blob_hints);
	g_hash_table_unref(jvm->methods);
	g_hash_table_unref(jvm->classes);
	g_free(jvm->tables);
	known_frames_clear(&jvm->known_frames);
	g_string_chunk_free(jvm->names);
	g_ptr_array_unref(jvm->dropped_blobs);
	g_ptr_array_unref(jvm->dropped_methods);
	g_clear_pointer(&jvm->transitions, g_array_unref);
	g_clear_pointer(&jvm->thread_names.latest, g_hash_table_unref);
	g_clear_pointer(&jvm->waits.markers, g_hash_table_unref);
	copies_clear(&jvm->objects.copies);
	g_free(jvm->why_unsupported);
	g_free(jvm);
}

static void forget(void *state)
{
	struct jvm *jvm = state;

	g_tree_remove_all(jvm->blobs);
	g_free(jvm->blob_hints);
	jvm->blob_hints = g_new0(struct blob *, BLOB_HINTS);
	g_hash_table_remove_all(jvm->methods);
	g_hash_table_remove_all(jvm->classes);
	known_frames_clear(&jvm->known_frames);
	g_clear_pointer(&jvm->waits.markers, g_hash_table_unref);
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

/* Tells whether the frames that are known from earlier samples escaped redefinition until now. */
static bool check_redefinitions(struct jvm *jvm)
{
	struct redefinitions *redefinitions = &jvm->redefinitions;
	uint64_t seen = jvm->redefinitions_seen;

	if (redefinitions->checked_at < jvm->sample_time)
		redefinitions_check(redefinitions, jvm->process, &jvm->layout);
	jvm->redefinitions_seen = redefinitions->count;
	return redefinitions->count == seen &&
	       (!seen || redefinitions->checked_at >= jvm->sample_time);
}

void jvm_begin_sample(void *state, const struct snapshot *snapshot)
{
	struct jvm *jvm = state;
	const uint32_t *unloads = snapshot->probed[PROBE_HOTSPOT].data;
	uint32_t epoch = unloads ? *unloads : 0;

	jvm_prepare(jvm);
	objects_open(jvm, snapshot);
	jvm->sample_tid = snapshot->tid;
	jvm->sample_time = snapshot->moment.time;

	bool has_unloaded = !jvm->sample_has_epoch || epoch != jvm->sample_epoch;
	bool has_redefined = !check_redefinitions(jvm);
	bool has_marked = marking_check(&jvm->marking, jvm->process, jvm->sample_time);

	if (epoch != jvm->sample_epoch)
		unloading_note(&jvm->unloading, jvm->sample_time);
	if (has_unloaded || has_redefined)
		g_hash_table_remove_all(jvm->classes);
	if (has_unloaded || has_redefined || has_marked)
		known_frames_clear(&jvm->known_frames);
	/* A sample from before the counter was found is safe only if nothing was ever unloaded. */
	jvm->sample_has_epoch = jvm->unload_counter;
	jvm->sample_epoch = epoch;
	jvm->sample_code_epoch =
		snapshot->probed[PROBE_HOTSPOT].size > sizeof(*unloads) ? unloads + 1 : NULL;
	jvm->dropped_count += jvm->dropped_methods->len;
	g_ptr_array_set_size(jvm->dropped_blobs, 0);
	g_ptr_array_set_size(jvm->dropped_methods, 0);
	forget_all_if_full(jvm);
}

bool jvm_step(void *state, struct unwinder *unwinder, struct cursor *cursor, struct frame *frame,
	      enum step *step)
{
	if (frame->mapping->backing != BACKING_JIT)
		return false;

	struct walk walk = { .jvm = state, .unwinder = unwinder, .cursor = cursor, .frame = frame };
	struct frame blank = { 0 };

	if (walk.jvm->keeps_frame_pointer) {
		*step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);
		return true;
	}
	if (!is_in_code_cache(walk.jvm, frame->address))
		return false;
	if (walk_step_known_frames(&walk)) {
		*step = STEP_CALLER;
		return true;
	}
	walk.blob = blob_find(walk.jvm, cursor_pc(cursor));
	code_reader_init(&walk.code, cursor, &blank);
	*step = STEP_FAILED;
	if (walk.blob && !walk_was_there_at_sample(&walk))
		walk_give_name(&walk, NULL);
	else if (walk.blob && walk_step_blob(&walk))
		*step = STEP_CALLER;
	return true;
}

static enum cause end_sample(void *state, const struct snapshot *snapshot G_GNUC_UNUSED,
			     GArray *frames, enum cause truncation)
{
	waits_mark(state, frames);
	return truncation;
}

static void *load(struct mapped_file *file)
{
	struct libjvm libjvm;

	libjvm.exports = vm_exports_of(file->elf, &libjvm.counters);
	return g_memdup2(&libjvm, sizeof(libjvm));
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	const struct libjvm *libjvm = loaded;
	uint64_t bias = mapping_load_bias(mapping);
	struct vm_exports exports = vm_exports_moved(&libjvm->exports, bias);
	struct jvm *jvm = jvm_new(process, &exports);

	jvm->marking.counter = libjvm->counters.markings ? libjvm->counters.markings + bias : 0;
	jvm->code_counter =
		libjvm->counters.sweeps ? libjvm->counters.sweeps + bias : jvm->marking.counter;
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
	uint64_t tlab = jvm->layout.tlab.offset;
	struct hotspot_probe probe = {
		.unloads_address = jvm->unload_counter,
		.class_name = (uint16_t)jvm->layout.class_name.offset,
		.symbol_length = (uint16_t)jvm->layout.symbol_length.offset,
		.code_epoch_address = jvm->code_counter,
		.symbol_text = (uint16_t)jvm->layout.symbol_text.offset,
		.is_urgent = unloading_is_urgent(&jvm->unloading, jvm->sample_time),
		.allocated_bytes = (uint16_t)jvm->layout.allocated_bytes.offset,
		.tlab_start = (uint16_t)(tlab + jvm->layout.tlab_start.offset),
		.tlab_top = (uint16_t)(tlab + jvm->layout.tlab_top.offset),
		.tlab_end = (uint16_t)(tlab + jvm->layout.tlab_end.offset),
	};

	memcpy(config, &probe, sizeof(probe));
	return is_ready;
}

static const char *why_unreadable(void *state)
{
	struct jvm *jvm = state;

	if (jvm_prepare(jvm))
		return NULL;
	return jvm->why_unsupported
		       ? jvm->why_unsupported
		       : "the JVM's memory could not be read, which takes CAP_SYS_PTRACE";
}

const struct runtime hotspot_runtime = {
	.name = HOTSPOT_NAME,
	.marker = "gHotSpotVMStructs",
	.naming_switch =
		"run jcmd PID Compiler.perfmap during the recording, and start Java with -XX:+PreserveFramePointer",
	.load = load,
	.attach = attach,
	.detach = detach,
	.forget = forget,
	.begin_sample = jvm_begin_sample,
	.step = jvm_step,
	.end_sample = end_sample,
	.name_thread = thread_names_find,
	.plan_reads = objects_plan_reads,
	.configure_probe = configure_probe,
	.probe = PROBE_HOTSPOT,
	.why_unreadable = why_unreadable,
	.unnamed_frame_hint =
		"their methods were gone before jitprof could read them, or the collector may have moved what they wait for; a lower -F helps it to keep up",
	.heap_tracker = &hotspot_heap_tracker,
	.precision_switch =
		"add --precise to jitprof, or start Java with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints",
	.ask_for_precision = precision_turn_on,
	.is_precise = precision_is_on,
	.allocations = &hotspot_allocations,
};
