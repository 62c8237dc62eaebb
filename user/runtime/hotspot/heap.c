#include "user/runtime/hotspot/heap.h"

#include "user/runtime/hotspot/flags.h"

#define FORWARDED 3U /* in the low bits of an object's first word */
#define COMPACT_CLASS_SHIFT 42
#define COLOR_BITS 16
#define SHIFT_MASK 63U

static struct compression read_compression(const struct jvm *jvm, const char *flag,
					   struct vm_field base, struct vm_field shift)
{
	return (struct compression){
		.is_on = flag_is_on(jvm, flag, true),
		.base = (uint64_t)vm_read(jvm->process, 0, base),
		.shift = (uint64_t)vm_read(jvm->process, 0, shift) & SHIFT_MASK,
	};
}

static uint32_t read_alignment(const struct jvm *jvm)
{
	uint64_t row = flag_find(jvm, "ObjectAlignmentInBytes");
	uint64_t value = row ? (uint64_t)vm_read(jvm->process, row, jvm->layout.flag_address) : 0;
	uint16_t alignment = WORD_SIZE;

	if (value)
		process_read(jvm->process, value, &alignment, sizeof(alignment));
	return alignment;
}

/* JDK 21 to 23 have both kinds of ZGC. */
static void learn_zgc(struct heap *heap, const struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct process *process = jvm->process;
	bool is_generational = layout->z_shift.exists && flag_is_on(jvm, "ZGenerational", true);
	uint64_t globals = (uint64_t)vm_read(
		process, 0, is_generational ? layout->z_globals : layout->old_z_globals);

	heap->stale_bits = (uint64_t)vm_read(process, globals,
					     is_generational ? layout->z_stale_bits
							     : layout->old_z_stale_bits);
	heap->color_shift =
		is_generational ? (uint64_t)vm_read(process, globals, layout->z_shift) : 0;
	if (!heap->stale_bits)
		heap->collector = 0;
}

void heap_learn(struct heap *heap, const struct jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;

	*heap = (struct heap){
		.references = read_compression(jvm, "UseCompressedOops", layout->reference_base,
					       layout->reference_shift),
		.classes = read_compression(jvm, "UseCompressedClassPointers", layout->class_base,
					    layout->class_shift),
		.has_compact_headers = flag_is_on(jvm, "UseCompactObjectHeaders", false),
		.alignment = read_alignment(jvm),
	};
	if (layout->is_collecting.exists && layout->collections.exists && layout->flags.exists)
		heap->collector = (uint64_t)vm_read(jvm->process, 0, layout->java_heap);
	if (flag_is_on(jvm, "UseZGC", false))
		learn_zgc(heap, jvm);
}

/* No collection can stop the world while a thread is in Java. */
static void skip_if_in_java(struct plan_builder *plan, uint8_t label)
{
	plan_constant(plan, VARIABLE_SCRATCH, ACTIVITY_IN_JAVA);
	plan_jump_if(plan, VARIABLE_STATE, PLAN_IF_EQUAL, VARIABLE_SCRATCH, label);
}

static void load_collections(const struct jvm *jvm, struct plan_builder *plan, uint8_t to)
{
	plan_constant(plan, VARIABLE_OBJECT, jvm->heap.collector);
	plan_load(plan, to, VARIABLE_OBJECT, (int32_t)jvm->layout.collections.offset);
	plan_low_half(plan, to);
}

void heap_plan_begin(const struct jvm *jvm, struct plan_builder *plan)
{
	const struct heap *heap = &jvm->heap;

	skip_if_in_java(plan, LABEL_HEAP_IS_STILL);
	load_collections(jvm, plan, VARIABLE_COLLECTIONS);
	plan_load(plan, VARIABLE_SCRATCH, VARIABLE_OBJECT,
		  (int32_t)jvm->layout.is_collecting.offset);
	plan_and(plan, VARIABLE_SCRATCH, VARIABLE_SCRATCH, UINT8_MAX);
	plan_jump_if(plan, VARIABLE_SCRATCH, PLAN_IF_UNEQUAL, PLAN_ZERO, LABEL_RETRY);
	plan_label(plan, LABEL_HEAP_IS_STILL);
	if (heap->stale_bits) {
		plan_constant(plan, VARIABLE_SCRATCH, heap->stale_bits);
		plan_copy(plan, VARIABLE_SCRATCH, 0, WORD_SIZE);
	}
	plan_constant(plan, VARIABLE_ENCODING,
		      heap->color_shift ? heap->color_shift : heap->references.base);
	if (heap->color_shift) {
		plan_copy(plan, VARIABLE_ENCODING, 0, WORD_SIZE);
		plan_field(plan, VARIABLE_ENCODING, 0);
	}
}

void heap_plan_end(const struct jvm *jvm, struct plan_builder *plan)
{
	skip_if_in_java(plan, LABEL_HEAP_STAYED_STILL);
	load_collections(jvm, plan, VARIABLE_SCRATCH);
	plan_jump_if(plan, VARIABLE_SCRATCH, PLAN_IF_UNEQUAL, VARIABLE_COLLECTIONS, LABEL_RETRY);
	plan_label(plan, LABEL_HEAP_STAYED_STILL);
	plan_note(plan, NOTE_SETTLED, PLAN_ZERO);
	plan_jump(plan, PLAN_END);
	plan_label(plan, LABEL_RETRY);
	plan_retry(plan);
}

static uint32_t reference_size(const struct heap *heap)
{
	return heap->references.is_on ? sizeof(uint32_t) : WORD_SIZE;
}

uint32_t heap_header_size(const struct heap *heap)
{
	if (heap->has_compact_headers)
		return WORD_SIZE;
	return WORD_SIZE + (heap->classes.is_on ? sizeof(uint32_t) : WORD_SIZE);
}

void heap_plan_copy(const struct heap *heap, struct plan_builder *plan, uint32_t last_field)
{
	plan_copy(plan, VARIABLE_OBJECT, 0,
		  (uint16_t)MAX(last_field + reference_size(heap), heap_header_size(heap)));
}

static void plan_wide_reference(const struct heap *heap, struct plan_builder *plan, uint32_t offset)
{
	plan_field(plan, VARIABLE_OBJECT, (int32_t)offset);
	if (heap->color_shift)
		plan_shift_right(plan, VARIABLE_OBJECT, VARIABLE_ENCODING);
}

void heap_plan_field(const struct heap *heap, struct plan_builder *plan, uint32_t offset,
		     uint8_t label_if_null)
{
	if (!heap->references.is_on) {
		plan_wide_reference(heap, plan, offset);
		plan_jump_if(plan, VARIABLE_OBJECT, PLAN_IF_EQUAL, PLAN_ZERO, label_if_null);
		return;
	}
	plan_field(plan, VARIABLE_SCRATCH, (int32_t)offset);
	plan_low_half(plan, VARIABLE_SCRATCH);
	plan_jump_if(plan, VARIABLE_SCRATCH, PLAN_IF_EQUAL, PLAN_ZERO, label_if_null);
	plan_set(plan, VARIABLE_OBJECT, VARIABLE_ENCODING, 0);
	plan_add(plan, VARIABLE_OBJECT, VARIABLE_SCRATCH, heap->references.shift);
}

void heap_plan_handle(const struct heap *heap, struct plan_builder *plan)
{
	plan_copy(plan, VARIABLE_OBJECT, 0, WORD_SIZE);
	plan_wide_reference(heap, plan, 0);
}

struct heap_reader heap_reader_open(const struct heap *heap, const struct snapshot *snapshot)
{
	struct heap_reader reader = { .heap = heap, .copies = copies_open(snapshot) };
	uint64_t unused;

	reader.is_settled = copied_note(&reader.copies, HOTSPOT_NAME, NOTE_SETTLED, &unused);
	return reader;
}

/* Shenandoah leaves the old copy of an object in place for a while, marked as forwarded. */
struct object heap_object_at(const struct heap_reader *reader, uint64_t address)
{
	struct bytes bytes = copied_at(&reader->copies, address);

	if (!reader->is_settled || (word_in(bytes, 0) & FORWARDED) == FORWARDED)
		return (struct object){ 0 };
	return (struct object){ .is_null = !address, .address = address, .bytes = bytes };
}

/* Under ZGC, a reference with an old color may lead to where the object used to be. */
struct object heap_follow(const struct heap_reader *reader, uint64_t reference)
{
	const struct heap *heap = reader->heap;

	if (!heap->stale_bits)
		return heap_object_at(reader, reference);

	struct bytes stale_bits = copied_at(&reader->copies, heap->stale_bits);
	uint64_t shift = word_in(copied_at(&reader->copies, heap->color_shift), 0) & SHIFT_MASK;

	if (heap->color_shift && !(reference >> COLOR_BITS))
		return heap_object_at(reader, 0);
	if (!stale_bits.size || reference & word_in(stale_bits, 0))
		return (struct object){ 0 };
	return heap_object_at(reader, reference >> shift);
}

struct object heap_field(const struct heap_reader *reader, struct object object, uint32_t offset)
{
	const struct compression *compression = &reader->heap->references;
	uint32_t size = reference_size(reader->heap);
	uint64_t reference = number_in(object.bytes, offset, size);

	if ((size_t)offset + size > object.bytes.size)
		return (struct object){ 0 };
	if (!compression->is_on || !reference)
		return heap_follow(reader, reference);
	return heap_object_at(reader, compression->base + (reference << compression->shift));
}

struct object heap_handle(const struct heap_reader *reader, uint64_t handle)
{
	struct bytes slot = copied_at(&reader->copies, handle);

	return slot.size ? heap_follow(reader, word_in(slot, 0)) : (struct object){ 0 };
}

uint64_t heap_class_of(const struct heap *heap, struct object object)
{
	if (!heap->classes.is_on)
		return word_in(object.bytes, WORD_SIZE);

	uint64_t number = heap->has_compact_headers
				  ? word_in(object.bytes, 0) >> COMPACT_CLASS_SHIFT
				  : number_in(object.bytes, WORD_SIZE, sizeof(uint32_t));

	return number ? heap->classes.base + (number << heap->classes.shift) : 0;
}
