#include "user/runtime/v8/allocations.h"

#include "user/runtime/interpreter/copies.h"
#include "user/runtime/v8/frame_names.h"
#include "user/runtime/v8/positions.h"
#include "user/runtime/v8/shapes.h"

#define INTERNAL "_ZN2v88internal"
#define REFILL "16EnsureAllocationEiNS0_19AllocationAlignmentENS0_16AllocationOriginE"
#define LARGE_PAGE                                                                                 \
	INTERNAL                                                                                   \
	"15MemoryAllocator17AllocateLargePageEPNS0_16LargeObjectSpaceEmNS0_13ExecutabilityE"
#define COLLECTION                                                                                 \
	INTERNAL                                                                                   \
	"4Heap14CollectGarbageENS0_15AllocationSpaceENS0_23GarbageCollectionReasonENS_15GCCallbackFlagsE"
#define HINT "NS0_14AllocationHintE"
#define LIMIT_CHECK "NS0_21PerformHeapLimitCheckE"
/* V8 turns an object with more properties into a dictionary. */
#define MAX_TRANSITIONS 1024
#define MAX_BLOCK_SIZE 512	    /* of the code that leads up to a call */
#define PROPERTIES_LENGTH_MASK 1023 /* the rest is a hash */

static const struct uprobe_symbol uprobes[][MAX_UPROBES] = {
	/* Node 26 */
	{ { INTERNAL "13MainAllocator" REFILL, UPROBE_V8_REFILL },
	  { LARGE_PAGE HINT, UPROBE_V8_LARGE_PAGE },
	  { COLLECTION LIMIT_CHECK "NS0_34PerformIneffectiveMarkCompactCheckE",
	    UPROBE_V8_COLLECTION } },
	/* Node 25 */
	{ { INTERNAL "13MainAllocator" REFILL, UPROBE_V8_REFILL },
	  { LARGE_PAGE HINT, UPROBE_V8_LARGE_PAGE },
	  { COLLECTION LIMIT_CHECK, UPROBE_V8_COLLECTION } },
	/* Node 22 and 24 */
	{ { INTERNAL "13MainAllocator" REFILL, UPROBE_V8_REFILL },
	  { LARGE_PAGE, UPROBE_V8_LARGE_PAGE },
	  { COLLECTION, UPROBE_V8_COLLECTION } },
	/* Node 20 */
	{ { INTERNAL "17SemiSpaceNewSpace" REFILL "Pi", UPROBE_V8_YOUNG_REFILL },
	  { INTERNAL "14PagedSpaceBase13RefillLabMainEiNS0_16AllocationOriginE",
	    UPROBE_V8_OLD_REFILL },
	  { LARGE_PAGE, UPROBE_V8_LARGE_PAGE },
	  { COLLECTION, UPROBE_V8_COLLECTION } },
	/* Node 18 */
	{ { INTERNAL "8NewSpace" REFILL "Pi", UPROBE_V8_YOUNG_REFILL },
	  { INTERNAL "10PagedSpace13RefillLabMainEiNS0_16AllocationOriginE", UPROBE_V8_OLD_REFILL },
	  { LARGE_PAGE, UPROBE_V8_LARGE_PAGE },
	  { COLLECTION, UPROBE_V8_COLLECTION } },
	{ { 0 } },
};

/* A map points back to the one that had a property less, and the first one to the constructor. */
static uint64_t constructor_of(const struct v8_heap *heap, uint64_t map)
{
	const struct v8_classes *classes = &heap->layout->classes;

	for (int i = 0; i < MAX_TRANSITIONS && heap_type(heap, map) == classes->map_type; i++)
		map = heap_follow_moves(heap, heap_word(heap, map, classes->map_constructor));
	return is_function_type(heap->layout, heap_type(heap, map))
		       ? heap_word(heap, map, heap->layout->probe.function_shared)
		       : 0;
}

/* A subclass's instances have the base class as constructor, but their prototype does not. */
static char *constructor_name(const struct v8_heap *heap, struct v8_class class)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t prototype =
		heap_follow_moves(heap, heap_word(heap, class.map, layout->classes.map_prototype));
	uint64_t shared = constructor_of(heap, heap_word(heap, prototype, 0));
	struct function_identity identity;

	if (!function_identify(heap, shared, &identity))
		shared = constructor_of(heap, class.map);

	g_autofree char *name = function_read_name(heap, shared);
	bool is_still_there =
		heap_type(heap, class.map) == layout->classes.map_type &&
		(uint16_t)heap_u32(heap, class.map, layout->probe.map_type) == class.type;

	return is_still_there ? g_steal_pointer(&name) : NULL;
}

static const char *kind_of(const struct v8_layout *layout, uint64_t type)
{
	const struct v8_classes *classes = &layout->classes;

	if (type < FIRST_NONSTRING_TYPE)
		return "string";
	if (is_function_type(layout, type))
		return "closure";
	if (type >= classes->first_context_type && type <= classes->last_context_type)
		return "context";
	if (type == classes->elements_type || type == classes->doubles_type)
		return "array";
	if (type == classes->number_type)
		return "number";
	if (type == classes->properties_type)
		return "properties";
	return type < classes->first_object_type ? "internal" : NULL;
}

static char *class_name(const struct v8_heap *heap, struct v8_class class)
{
	const char *kind = kind_of(heap->layout, class.type);

	if (!class.map || !heap->layout->classes.map_constructor)
		return NULL;
	if (kind)
		return g_strdup(kind);

	g_autofree char *name = constructor_name(heap, class);

	if (!name)
		return class.type == heap->layout->classes.array_type ? g_strdup("array") : NULL;
	/* An array and its elements count as one class. */
	if (!strcmp(name, "Array"))
		return g_strdup("array");
	return *name ? g_steal_pointer(&name) : g_strdup("object");
}

static char *name_class(void *state, struct bytes class)
{
	return class_name(&((struct v8 *)state)->heap, *(const struct v8_class *)class.data);
}

static uint64_t class_of(void *state G_GNUC_UNUSED, struct bytes object)
{
	uint64_t map = word_in(object, 0);

	return is_heap_object(map) && map % TAGGED_WORD == 1 ? map : 0;
}

/* Most objects whose size varies are laid out as an array is, but not all have a type to tell by.
 */
static struct object_class varying_class(const struct v8_classes *classes, uint32_t type)
{
	struct object_class class = { .size = ARRAY_HEADER_SIZE,
				      .element_size = TAGGED_WORD,
				      .length_offset = LENGTH_OFFSET,
				      .length_mask = INT32_MAX };

	if (type < FIRST_NONSTRING_TYPE)
		class.element_size = type & STRING_IS_ONE_BYTE ? 1 : 2;
	else if (type == classes->properties_type)
		class.length_mask = PROPERTIES_LENGTH_MASK;
	else if (type < classes->first_context_type || type > classes->last_context_type)
		class.is_size_unsure =
			type != classes->elements_type && type != classes->doubles_type;
	return class;
}

static bool read_class(void *state, uint64_t map, struct object_class *class)
{
	const struct v8_heap *heap = &((struct v8 *)state)->heap;
	const struct v8_layout *layout = heap->layout;

	if (heap_type(heap, map) != layout->classes.map_type)
		return false;

	uint16_t type = (uint16_t)heap_u32(heap, map, layout->probe.map_type);
	uint8_t words = (uint8_t)heap_u32(heap, map, MAP_WORDS_OFFSET);

	*class = words ? (struct object_class){ .size = words * TAGGED_WORD }
		       : varying_class(&layout->classes, type);
	class->name = class_name(heap, (struct v8_class){ .map = map, .type = type });
	return class->name;
}

/*
 * An instruction with no position seems to have that of the code before it. The call for more
 * memory is out of line, so a jump lies between it and the instruction that the position is for.
 */
static bool has_own_position(const struct v8 *v8, const struct known_code *known, uint64_t call)
{
	struct position_walk walk = position_walk_start(&v8->layout, known->positions);
	uint8_t bytes[MAX_BLOCK_SIZE];
	struct shape shape;

	position_walk_to(&walk, call - known->code.start);

	uint64_t start = known->code.start + walk.offset - 1;
	uint64_t size = call + 1 - start;

	if (!walk.offset || size > sizeof(bytes) ||
	    !process_read(v8->heap.process, start, bytes, size))
		return false;
	for (size_t at = 0; at < size; at += shape.length) {
		if (!shape_decode(bytes + at, size - at, &shape) ||
		    (shape.kind != SHAPE_PLAIN && shape.kind != SHAPE_BRANCH))
			return false;
	}
	return true;
}

/* Optimised code asks once for several objects, and any line of it may have made the others. */
static struct allocation_sites find_sites(void *state, const struct frame *frame)
{
	struct v8 *v8 = state;
	struct known_code *known =
		frame->site->tier->level >= TIER_MIDDLE ? code_cache_find(&v8->code, frame) : NULL;
	struct js_function *function = known ? code_function(&v8->code, known) : NULL;

	if (!function)
		return (struct allocation_sites){ 0 };

	const struct inline_chain *anywhere =
		known->has_inlined || reader_of_bytes(known->inlinings).size || !known->positions
			? v8_inexact_site(function)
			: v8_site_in_tier(&function->compiled, function, "compiled");
	bool is_misplaced = !known->lacks_positions && !has_own_position(v8, known, frame->address);

	return (struct allocation_sites){ .first = is_misplaced ? anywhere : NULL,
					  .folded = anywhere };
}

const struct allocation_ops v8_allocations = {
	.uprobes = uprobes,
	.name_class = name_class,
	.class_of = class_of,
	.read_class = read_class,
	.find_sites = find_sites,
};
