#include "user/runtime/hotspot/continuations.h"

#include "user/runtime/hotspot/classes.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/threads.h"
#include "user/runtime/hotspot/walk.h"

#define CONTINUATION "jdk.internal.vm.Continuation"
#define CONTINUATION_IN_ENTRY 16
#define LINK_SIZE (2 * WORD_SIZE) /* the return address and frame pointer, below a frame's sp */
#define MAX_CHUNKS 1024
#define MAX_EARLY_BLOBS 256
#define BLOB_SEARCH_STEP 256
#define MAX_STUBS_SIZE (16 * KIB)

/* The stubs are among the first code that the JVM generates after the call stub. */
static uint32_t find_entry_field(struct jvm *jvm)
{
	uint64_t pc = jvm->call_stub_return;

	for (int i = 0; i < MAX_EARLY_BLOBS; i++, pc += BLOB_SEARCH_STEP) {
		const struct blob *blob = blob_find(jvm, pc);
		uint8_t code[MAX_STUBS_SIZE];

		if (!blob)
			continue;
		pc = blob->address + blob->identity.size;
		if (blob_is_of_continuations(blob))
			return continuation_entry_field(
				code, process_read_some(jvm->process, blob->code, code,
							MIN(pc - blob->code, sizeof(code))));
	}
	return 0;
}

void continuations_learn(struct jvm *jvm)
{
	if (!jvm->layout.mounted_thread.exists)
		return;

	uint64_t class = class_find_built_in(jvm, "jdk/internal/vm/Continuation");
	uint64_t chunk = class_find_built_in(jvm, "jdk/internal/vm/StackChunk");
	struct continuations found = {
		.entry = find_entry_field(jvm),
		.enter_method = class_find_method(jvm, class, "enterSpecial"),
		.chunk_class = chunk,
		.tail = class_field_offset(jvm, class, "tail"),
		.parent = class_field_offset(jvm, chunk, "parent"),
		.size = class_field_offset(jvm, chunk, "size"),
		.sp = class_field_offset(jvm, chunk, "sp"),
		.bottom = class_field_offset(jvm, chunk, "bottom"),
		.argument_size = class_field_offset(jvm, chunk, "argsize"),
		.stack = (uint32_t)vm_read(jvm->process, chunk, jvm->layout.class_layout) &
			 (uint32_t)-WORD_SIZE,
	};

	if (found.enter_method && found.tail && found.parent && found.size && found.sp &&
	    (found.bottom || found.argument_size) && found.stack <= PLAN_MAX_COPY_SIZE)
		jvm->continuations = found;
}

/* Sets a variable to the address in the chunk's stack that a field gives in words. */
static void plan_place(struct plan_builder *plan, uint8_t to, uint32_t field, int32_t start)
{
	plan_field(plan, VARIABLE_SCRATCH, (int32_t)field);
	plan_low_half(plan, VARIABLE_SCRATCH);
	plan_set(plan, to, VARIABLE_OBJECT, start);
	plan_add(plan, to, VARIABLE_SCRATCH, g_bit_nth_lsf(WORD_SIZE, -1));
}

void continuations_plan(const struct jvm *jvm, struct plan_builder *plan)
{
	const struct continuations *layout = &jvm->continuations;

	if (!layout->entry)
		return;
	plan_jump_if(plan, VARIABLE_ENTRY, PLAN_IF_EQUAL, PLAN_ZERO, LABEL_AFTER_CHUNKS);
	plan_load(plan, VARIABLE_OBJECT, VARIABLE_ENTRY, CONTINUATION_IN_ENTRY);
	plan_note(plan, NOTE_CONTINUATION, VARIABLE_OBJECT);
	heap_plan_copy(&jvm->heap, plan, layout->tail);
	heap_plan_field(&jvm->heap, plan, layout->tail, LABEL_AFTER_CHUNKS);
	plan_label(plan, LABEL_CHUNK);
	plan_copy(plan, VARIABLE_OBJECT, 0, (uint16_t)layout->stack);
	plan_place(plan, VARIABLE_FROM, layout->sp, (int32_t)(layout->stack - LINK_SIZE));
	plan_place(plan, VARIABLE_END, layout->size, (int32_t)layout->stack);
	plan_label(plan, LABEL_PIECE);
	plan_set(plan, VARIABLE_SCRATCH, VARIABLE_END, 0);
	plan_subtract(plan, VARIABLE_SCRATCH, VARIABLE_FROM);
	plan_copy_more(plan, VARIABLE_FROM, 0, 0, VARIABLE_SCRATCH);
	plan_set(plan, VARIABLE_FROM, VARIABLE_FROM, PLAN_MAX_COPY_SIZE);
	plan_jump_if(plan, VARIABLE_FROM, PLAN_IF_BELOW, VARIABLE_END, LABEL_PIECE);
	plan_copy(plan, VARIABLE_OBJECT, (int32_t)layout->parent, WORD_SIZE);
	heap_plan_field(&jvm->heap, plan, 0, LABEL_AFTER_CHUNKS);
	plan_jump(plan, LABEL_CHUNK);
	plan_label(plan, LABEL_AFTER_CHUNKS);
}

bool chunk_read(const struct chunk *chunk, uint64_t address, uint64_t *word)
{
	uint64_t offset = (address - chunk->first_copy) % PLAN_MAX_COPY_SIZE;
	struct bytes piece = copied_at(chunk->copies, address - offset);

	*word = word_in(piece, offset);
	return address >= chunk->first_copy && address < chunk->bottom &&
	       offset + WORD_SIZE <= piece.size;
}

static uint64_t size_in(struct object object, uint32_t field)
{
	return number_in(object.bytes, field, sizeof(uint32_t)) * WORD_SIZE;
}

static struct chunk chunk_of(const struct jvm *jvm, struct object object)
{
	const struct continuations *layout = &jvm->continuations;
	uint64_t stack = object.address + layout->stack;
	uint64_t sp = stack + size_in(object, layout->sp);

	return (struct chunk){
		.copies = &jvm->objects.copies,
		.first_copy = sp - LINK_SIZE,
		.sp = sp,
		.bottom = stack + (layout->bottom ? size_in(object, layout->bottom)
						  : size_in(object, layout->size) -
							    size_in(object, layout->argument_size)),
	};
}

static bool add_chunks(struct walk *walk, uint64_t continuation)
{
	const struct jvm *jvm = walk->jvm;
	const struct continuations *layout = &jvm->continuations;
	struct object object = heap_field(
		&jvm->objects, heap_object_at(&jvm->objects, continuation), layout->tail);

	for (int i = 0; i < MAX_CHUNKS && !object.is_null; i++) {
		struct chunk chunk = chunk_of(jvm, object);

		if (heap_class_of(&jvm->heap, object) != layout->chunk_class ||
		    !walk_add_chunk(walk, &chunk))
			return false;
		object = heap_field(&jvm->objects, object, layout->parent);
	}
	return object.is_null;
}

static const struct inline_chain *site_at(const GArray *frames, guint index)
{
	const struct frame *frame = &g_array_index(frames, struct frame, index);

	return frame->source == FRAME_RUNTIME ? frame->site : NULL;
}

static bool runs(const struct inline_chain *site, bool is_outermost, const char *method)
{
	return site && !strcmp(site->functions[is_outermost ? site->depth - 1 : 0].name, method);
}

/* At the end of freezing, the thawed frames are both on the stack and back in the chunk. */
static bool drop_duplicates(GArray *frames, guint first_frozen)
{
	const struct inline_chain *top = site_at(frames, first_frozen);
	guint innermost = innermost_java_frame(frames);

	if (innermost >= first_frozen)
		return !runs(top, false, CONTINUATION ".yield0");
	/* A thread that has to wait for a monitor is frozen where it is, which looks like
	 * recursion. */
	if (!runs(top, false, CONTINUATION ".yield0"))
		return !innermost || top != site_at(frames, innermost);
	if (!runs(site_at(frames, innermost), false, CONTINUATION ".doYield"))
		return false;
	g_array_remove_range(frames, innermost + 1, first_frozen - innermost - 1);
	return true;
}

/* Gives 0 unless the cursor is in the innermost continuation. Only the JDK's own code can nest
 * them. */
static uint64_t find_entry(const struct walk *walk)
{
	uint64_t entry = thread_word(walk->jvm, walk->jvm->continuations.entry);

	return entry >= cursor_sp(walk->cursor) ? entry : 0;
}

bool walk_add_frozen_frames(struct walk *walk)
{
	GArray *frames = unwinder_frames(walk->unwinder);
	guint first = frames->len;
	uint64_t continuation;

	if (find_entry(walk) &&
	    copied_note(&walk->jvm->objects.copies, HOTSPOT_NAME, NOTE_CONTINUATION,
			&continuation) &&
	    add_chunks(walk, continuation) && frames->len > first) {
		const struct inline_chain *root = site_at(frames, frames->len - 1);

		if ((!root || frames->len == MAX_STACK_DEPTH ||
		     runs(root, true, CONTINUATION ".enter")) &&
		    drop_duplicates(frames, first))
			return true;
	}
	g_array_set_size(frames, first);
	return false;
}

bool walk_leave_continuation(const struct walk *walk)
{
	struct jvm *jvm = walk->jvm;
	struct continuations *layout = &jvm->continuations;
	uint64_t entry = find_entry(walk);

	if (entry && !layout->enter_code)
		layout->enter_code = (uint64_t)vm_read(jvm->process, layout->enter_method,
						       jvm->layout.method_entry);

	const struct blob *blob = entry ? blob_find(jvm, layout->enter_code) : NULL;

	if (!blob || blob->method != layout->enter_method)
		return false;
	walk->cursor->known_registers = 0;
	walk->cursor->was_interrupted = false;
	cursor_set(walk->cursor, CPU_PC, blob->frame_complete + 1);
	cursor_set(walk->cursor, CPU_SP, entry);
	return true;
}
