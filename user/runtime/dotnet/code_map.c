#include "user/runtime/dotnet/code_map.h"

#include "user/runtime/dotnet/processor.h"

#define MAP_TOP_SHIFT 49
#define MAP_BOTTOM_SHIFT 17
#define MAP_COLLECTIBLE_BIT UINT64_C(1)
#define MAX_FRAGMENTS 64

#define SECTION_IS_COLLECTIBLE 1
#define SECTION_IS_CODE_HEAP 2
#define SECTION_IS_STUBS 4

/* A nibble tells where code starts in 32 bytes, and a word has eight with the first at its top. */
#define BYTES_PER_NIBBLE 32
#define BYTES_PER_WORD 256
#define CODE_ALIGNMENT 4
#define FIRST_POINTER_NIBBLE 9
#define MAX_METHOD_SIZE (16 * MIB)
#define LAST_STUB_KIND 15
#define MAX_FUNCLETS 65536

#define INFO_COMPOSITE 40
#define INFO_FUNCTIONS 80
#define MAP_BUCKETS 16
#define BUCKET_SLOTS 4
#define BUCKET_HAS_COLLIDED (UINT64_C(1) << 63)
#define MAX_PROBES 256

struct fragment {
	uint64_t next;
	uint64_t start;
	uint64_t end;
	uint64_t section;
};

struct range_section {
	uint64_t start;
	uint64_t end;
	uint32_t flags;
	uint64_t manager;
	uint64_t module;
	uint64_t heap;
};

struct code_heap {
	uint64_t unused[4];
	uint64_t map_base;
	uint64_t nibbles;
};

struct code_header {
	uint64_t debug_info;
	uint64_t handlers;
	uint64_t gc_info;
	uint64_t method;
	uint32_t function_count;
	struct runtime_function first;
};

/* This is a stretch of ReadyToRunInfo. */
struct function_list {
	uint64_t address;
	uint32_t count;
	uint64_t cold_map;
	uint32_t cold_count;
};

struct bucket {
	uint64_t keys[BUCKET_SLOTS];
	uint64_t values[BUCKET_SLOTS];
};

static const char *const stub_names[LAST_STUB_KIND + 1] = {
	[1] = "stub<Jump>",    [3] = "stub<DynamicHelper>", [4] = "stub<Precode>",
	[5] = "stub<Precode>", [6] = "stub<Dispatch>",	    [7] = "stub<Resolve>",
	[8] = "stub<Lookup>",  [9] = "stub<VTableCall>",
};

/* The section is left empty if the map has none for the address. */
static bool find_section(const struct clr *clr, uint64_t address, struct range_section *section)
{
	uint64_t pointer = clr->range_map;
	struct fragment fragment;

	*section = (struct range_section){ 0 };
	for (int shift = MAP_TOP_SHIFT; pointer && shift >= MAP_BOTTOM_SHIFT; shift -= 8) {
		if (!process_read(clr->process,
				  pointer + (address >> shift & UINT8_MAX) * WORD_SIZE, &pointer,
				  sizeof(pointer)))
			return false;
		pointer &= ~MAP_COLLECTIBLE_BIT;
	}
	for (int i = 0; pointer && i < MAX_FRAGMENTS; i++) {
		if (!process_read(clr->process, pointer, &fragment, sizeof(fragment)))
			return false;
		if (address >= fragment.start && address < fragment.end)
			return process_read(clr->process, fragment.section, section,
					    sizeof(*section));
		pointer = fragment.next & ~MAP_COLLECTIBLE_BIT;
	}
	return !pointer;
}

/* Returns the last start of code at or before the address, or 0. */
static uint64_t find_start(const struct clr *clr, const struct code_heap *heap, uint64_t address)
{
	uint64_t offset = address - heap->map_base;
	uint64_t index = offset / BYTES_PER_WORD;
	uint32_t word;

	for (uint64_t back = 0; back <= MIN(index, MAX_METHOD_SIZE / BYTES_PER_WORD); back++) {
		if (!process_read(clr->process, heap->nibbles + (index - back) * sizeof(word),
				  &word, sizeof(word)))
			return 0;
		/* From 10 on, a word that one method covers holds that method's offset. */
		if (word % 16 >= FIRST_POINTER_NIBBLE)
			return heap->map_base + (word - word % 16) +
			       (uint64_t)(word % 16 - FIRST_POINTER_NIBBLE) * CODE_ALIGNMENT;
		for (uint64_t end = (index - back + 1) * BYTES_PER_WORD; word;
		     word /= 16, end -= BYTES_PER_NIBBLE) {
			uint64_t start =
				end - BYTES_PER_NIBBLE + (uint64_t)(word % 16 - 1) * CODE_ALIGNMENT;

			if (word % 16 && start <= offset)
				return heap->map_base + start;
		}
	}
	return 0;
}

bool code_place_read(struct clr *clr, const struct code_place *place, uint64_t address,
		     void *buffer, size_t size)
{
	return place->module ? module_read(place->module, address, buffer, size)
			     : process_read(clr->process, address, buffer, size);
}

static bool function_at(struct clr *clr, const struct code_place *place,
			const struct function_list *list, uint32_t index,
			struct runtime_function *function)
{
	return code_place_read(clr, place, list->address + index * sizeof(*function), function,
			       sizeof(*function));
}

/* Fills in the part that holds the address. If none does, the place's size stays 0. */
static bool find_part(struct clr *clr, const struct function_list *list, uint64_t base,
		      uint64_t address, struct code_place *place, uint32_t *index)
{
	struct runtime_function function;

	for (uint32_t low = 0, high = list->count; low < high;) {
		*index = low + (high - low) / 2;
		if (!function_at(clr, place, list, *index, &function))
			return false;
		if (address < base + function.start) {
			high = *index;
		} else if (address >= base + function.end) {
			low = *index + 1;
		} else {
			place->start = base + function.start;
			place->size = function.end - function.start;
			place->unwind_info = base + function.unwind_info;
			break;
		}
	}
	return true;
}

static bool find_jitted(struct clr *clr, const struct range_section *section, uint64_t address,
			struct code_place *place)
{
	struct code_heap heap;
	struct code_header header;
	struct runtime_function last;
	uint64_t pointer;
	uint32_t index = 0;
	uint64_t start = process_read(clr->process, section->heap, &heap, sizeof(heap))
				 ? find_start(clr, &heap, address)
				 : 0;

	if (!start || !process_read(clr->process, start - WORD_SIZE, &pointer, sizeof(pointer)))
		return false;
	if (pointer <= LAST_STUB_KIND) {
		place->stub_name = stub_names[pointer];
		return pointer;
	}
	if (!process_read(clr->process, pointer, &header, sizeof(header)) ||
	    header.function_count - 1 > MAX_FUNCLETS)
		return false;

	struct function_list list = { .address = pointer + offsetof(struct code_header, first),
				      .count = header.function_count };

	if (!function_at(clr, place, &list, list.count - 1, &last))
		return false;
	place->kind = CODE_JITTED;
	place->method = header.method;
	place->method_start = start;
	place->method_size = last.end - header.first.start;
	place->debug_info = header.debug_info;
	return find_part(clr, &list, start - header.first.start, address, place, &index) &&
	       place->size;
}

/* Looks in a HashMap, whose first bucket holds its size. *method is 0 if it has no such key. */
static bool find_entry_point(const struct clr *clr, uint64_t buckets, uint64_t key,
			     uint64_t *method)
{
	uint32_t size = (uint32_t)clr_load(clr, buckets, 0);
	uint32_t seed = (uint32_t)(key >> 2);
	struct bucket bucket;

	*method = 0;
	for (uint32_t probe = 0; size > 1 && probe < MAX_PROBES; probe++) {
		if (!process_read(clr->process, buckets + (1 + seed % size) * sizeof(bucket),
				  &bucket, sizeof(bucket)))
			return false;
		for (size_t i = 0; i < BUCKET_SLOTS; i++) {
			if (bucket.keys[i] == key)
				*method = bucket.values[i] << 1;
		}
		if (*method || !(bucket.values[0] & BUCKET_HAS_COLLIDED))
			return true;
		seed += 1 + ((uint32_t)(key >> 5) + 1) % (size - 1);
	}
	return false;
}

/* A method that has run is in the map. A part that is not is a funclet of the one before it. */
static bool find_precompiled_method(struct clr *clr, uint64_t map, const struct function_list *list,
				    uint32_t index, struct code_place *place)
{
	uint64_t buckets = clr_load(clr, map, MAP_BUCKETS);
	struct runtime_function function;

	for (uint32_t back = 0; !place->method && back <= MIN(index, MAX_FUNCLETS); back++) {
		if (!function_at(clr, place, list, index - back, &function) ||
		    !find_entry_point(clr, buckets, place->heap + function.start, &place->method))
			return false;
		place->method_start = place->heap + function.start;
	}
	place->method_size = place->method_start == place->start ? place->size : 0;
	/* A map that has grown meanwhile has freed the buckets that were read. */
	return clr_load(clr, map, MAP_BUCKETS) == buckets;
}

static bool find_precompiled(struct clr *clr, const struct range_section *section, uint64_t address,
			     struct code_place *place)
{
	uint64_t info =
		clr_load(clr, clr_load(clr, section->module, clr->layout.module_ready_to_run),
			 INFO_COMPOSITE);
	struct function_list list;
	uint32_t first_cold = UINT32_MAX;
	uint32_t index = 0;

	place->module = module_find(clr, section->module);
	if (!place->module ||
	    !process_read(clr->process, info + INFO_FUNCTIONS, &list, sizeof(list)) ||
	    list.address < section->start || list.address >= section->end ||
	    (list.cold_count &&
	     !module_read(place->module, list.cold_map, &first_cold, sizeof(first_cold))) ||
	    !find_part(clr, &list, section->start, address, place, &index))
		return false;
	/* All else in the image is thunks that lead to its imports. */
	if (!place->size) {
		place->stub_name = "stub<Import>";
		return true;
	}
	place->kind = CODE_PRECOMPILED;
	/* Cold parts come after all methods, so the one before such a part is not its own. */
	return index >= first_cold ||
	       find_precompiled_method(clr, info + clr->layout.entry_point_map, &list, index,
				       place);
}

bool code_map_find(struct clr *clr, uint64_t address, struct code_place *place)
{
	struct range_section section;

	if (!find_section(clr, address, &section))
		return false;
	*place = (struct code_place){
		.kind = section.start ? CODE_STUB : CODE_UNLISTED,
		.heap = section.start,
		.may_be_freed = section.flags & SECTION_IS_COLLECTIBLE,
	};
	if (!section.start || section.flags & SECTION_IS_STUBS)
		return true;
	return section.flags & SECTION_IS_CODE_HEAP
		       ? find_jitted(clr, &section, address, place)
		       : find_precompiled(clr, &section, address, place);
}
