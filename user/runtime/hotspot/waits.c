#include "user/runtime/hotspot/waits.h"

#include "user/runtime/hotspot/allocations.h"
#include "user/runtime/hotspot/classes.h"
#include "user/runtime/hotspot/threads.h"
#include "user/runtime/hotspot/walk.h"
#include "user/runtime/interpreter/functions.h"

#define MAX_MARKERS 4096

/* A virtual thread that is pinned to its carrier parks that, but has the blocker itself. */
static struct vm_field parking_thread(const struct hotspot_layout *layout)
{
	return layout->mounted_thread.exists ? layout->mounted_thread : layout->thread_object;
}

void waits_learn(struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;

	if (layout->entered_monitor.exists && layout->awaited_monitor.exists &&
	    layout->monitor_object.exists)
		jvm->waits.park_blocker = class_field_offset(
			jvm, (uint64_t)vm_read(jvm->process, 0, layout->thread_class),
			"parkBlocker");
}

static void jump_if_monitor(struct plan_builder *plan, struct vm_field field)
{
	plan_load(plan, VARIABLE_FROM, VARIABLE_THREAD, (int32_t)field.offset);
	plan_jump_if(plan, VARIABLE_FROM, PLAN_IF_UNEQUAL, PLAN_ZERO, LABEL_MONITOR);
}

void waits_plan(const struct jvm *jvm, struct plan_builder *plan)
{
	const struct hotspot_layout *layout = &jvm->layout;

	if (!jvm->waits.park_blocker)
		return;
	plan_constant(plan, VARIABLE_SCRATCH, ACTIVITY_BLOCKED);
	plan_jump_if(plan, VARIABLE_STATE, PLAN_IF_UNEQUAL, VARIABLE_SCRATCH, LABEL_AFTER_WAIT);
	jump_if_monitor(plan, layout->entered_monitor);
	jump_if_monitor(plan, layout->awaited_monitor);
	threads_plan_object(jvm, plan, VARIABLE_THREAD, parking_thread(layout));
	heap_plan_copy(&jvm->heap, plan, MAX(jvm->waits.park_blocker, jvm->thread_names.name));
	heap_plan_field(&jvm->heap, plan, jvm->waits.park_blocker, LABEL_AFTER_WAIT);
	plan_jump(plan, LABEL_AWAITED);
	plan_label(plan, LABEL_MONITOR);
	plan_copy(plan, VARIABLE_FROM, (int32_t)layout->monitor_object.offset, WORD_SIZE);
	threads_plan_object(jvm, plan, VARIABLE_FROM, layout->monitor_object);
	plan_label(plan, LABEL_AWAITED);
	heap_plan_copy(&jvm->heap, plan, 0);
	plan_label(plan, LABEL_AFTER_WAIT);
}

static struct object awaited_object(const struct jvm *jvm, const char *innermost_method)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t monitor = thread_word(jvm, layout->entered_monitor.offset);

	if (!monitor)
		monitor = thread_word(jvm, layout->awaited_monitor.offset);
	if (monitor)
		return thread_object(jvm,
				     word_in(copied_at(&jvm->objects.copies,
						       monitor + layout->monitor_object.offset),
					     0));
	/* A thread has its blocker a little before it parks, and may stop for a safepoint then. */
	if (!g_str_has_suffix(innermost_method, ".misc.Unsafe.park"))
		return (struct object){ .is_null = true };
	return heap_field(&jvm->objects,
			  thread_object(jvm, thread_word(jvm, parking_thread(layout).offset)),
			  jvm->waits.park_blocker);
}

/* The name is read after the sample, so it holds only if no class has been unloaded since. */
static struct inline_chain *new_marker(struct jvm *jvm, uint64_t class)
{
	g_autofree char *raw = class_read_name(jvm, class);
	g_autofree char *name =
		raw ? hotspot_name_class(jvm, (struct bytes){ .data = raw, .size = strlen(raw) })
		    : NULL;
	uint32_t epoch;

	if (!name || !process_read(jvm->process, jvm->unload_counter, &epoch, sizeof(epoch)) ||
	    epoch != jvm->sample_epoch)
		return NULL;

	g_autofree char *text = g_strdup_printf("[waiting for %s]", name);
	struct inline_chain *marker = inline_chain_new(tier_find(HOTSPOT_NAME, "stub"), 0, 1);

	marker->functions[0].name = g_string_chunk_insert_const(jvm->names, text);
	jvm->cached_size += strlen(text);
	g_hash_table_insert(jvm->waits.markers, GSIZE_TO_POINTER(class), marker);
	return marker;
}

static const struct inline_chain *marker_of(struct jvm *jvm, uint64_t class)
{
	struct waits *waits = &jvm->waits;

	if (!waits->markers)
		waits->markers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (waits->epoch != jvm->sample_epoch || g_hash_table_size(waits->markers) >= MAX_MARKERS)
		g_hash_table_remove_all(waits->markers);
	waits->epoch = jvm->sample_epoch;

	const struct inline_chain *marker =
		g_hash_table_lookup(waits->markers, GSIZE_TO_POINTER(class));

	if (!marker && class)
		marker = new_marker(jvm, class);
	return marker ? marker : marker_site(tier_find(HOTSPOT_NAME, "stub"), UNREAD_WAIT_NAME);
}

void waits_mark(struct jvm *jvm, GArray *frames)
{
	if (!jvm->waits.park_blocker ||
	    (uint32_t)thread_word(jvm, jvm->layout.thread_activity.offset) != ACTIVITY_BLOCKED)
		return;

	guint index = innermost_java_frame(frames);

	if (index == frames->len)
		return;

	const struct frame *caller = &g_array_index(frames, struct frame, index);
	struct object object = awaited_object(jvm, caller->site->functions[0].name);

	if (object.is_null)
		return;

	struct frame frame = { .source = FRAME_RUNTIME,
			       .process = jvm->process,
			       .sp = caller->sp,
			       .site = marker_of(jvm, heap_class_of(&jvm->heap, object)) };

	g_array_insert_val(frames, index, frame);
}
