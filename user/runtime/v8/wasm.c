#include "user/runtime/v8/wasm.h"

#include "resolve/elf/symbols_by_name.h"
#include "user/runtime/v8/processor.h"
#include "user/runtime/v8/wasm_module.h"

#define MANAGER_GETTER "_ZN2v88internal4wasm18GetWasmCodeManagerEv"
#define MAX_CACHE_SIZE (256 * MIB)

struct known_region {
	struct wasm_region place;
	uint64_t fingerprint;
	struct wasm_module *module; /* NULL for the shared wrappers */
	uint64_t checked_at;	    /* when it was last seen in its place */
	uint64_t gone_at;	    /* when it was first seen not to be, or 0 */
	/* Between these two times, its addresses may still have been another module's. */
	uint64_t other_seen_at;
	uint64_t first_seen_at;
};

static void note_getter(const char *name G_GNUC_UNUSED, const GElf_Sym *symbol, void *address)
{
	*(uint64_t *)address = symbol->st_value;
}

/* The variable itself has no symbol in a stripped build. */
uint64_t wasm_find_manager_slot(const struct elf_file *file)
{
	static const char *const names[] = { MANAGER_GETTER, NULL };
	uint64_t getter = 0;

	elf_symbols_visit(file,
			  elf_file_section_of_type(file, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM,
			  CODE_SYMBOLS, names, note_getter, &getter);
	return getter ? v8_variable_of_getter(file, getter) : 0;
}

static int compare_starts(const void *left, const void *right)
{
	return (left > right) - (left < right);
}

static void free_region(void *data)
{
	struct known_region *known = data;

	g_clear_pointer(&known->module, wasm_module_free);
	g_free(known);
}

void wasm_init(struct wasm *wasm, const struct code_cache *clock, const struct mapped_file *engine,
	       uint64_t slot_in_file)
{
	*wasm = (struct wasm){ .clock = clock,
			       .engine = engine,
			       .slot_in_file = slot_in_file,
			       .regions = g_tree_new(compare_starts),
			       .all = g_ptr_array_new_with_free_func(free_region),
			       .wrapper = inline_chain_new(tier_find("v8", "builtin"), 0, 1) };
	wasm->wrapper->functions[0].name = "wasm-to-js";
}

void wasm_destroy(struct wasm *wasm)
{
	g_tree_unref(wasm->regions);
	g_ptr_array_unref(wasm->all);
	g_free(wasm->wrapper);
}

void wasm_clear(struct wasm *wasm)
{
	g_tree_remove_all(wasm->regions);
	g_ptr_array_set_size(wasm->all, 0);
	wasm->size = 0;
}

bool wasm_is_full(const struct wasm *wasm)
{
	return wasm->size > MAX_CACHE_SIZE;
}

bool wasm_is_in_use(const struct wasm *wasm)
{
	return wasm->all->len;
}

static bool holds(const struct wasm_region *region, uint64_t address)
{
	return address >= region->start && address < region->end;
}

static struct known_region *overlapping(const struct wasm *wasm, uint64_t start, uint64_t end)
{
	GTreeNode *above = g_tree_upper_bound(wasm->regions, GSIZE_TO_POINTER(end - 1));
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(wasm->regions);
	struct known_region *known = node ? g_tree_node_value(node) : NULL;

	return known && known->place.end > start ? known : NULL;
}

/* V8 may map its builtins a second time, and that smaller mapping has another bias. */
static uint64_t place_slot(const struct wasm *wasm)
{
	const struct mapping *largest = NULL;

	FOR_EACH_MAPPING (mapping, &wasm->clock->heap->process->space) {
		if (mapping->file == wasm->engine &&
		    (!largest || mapping->end - mapping->start > largest->end - largest->start))
			largest = mapping;
	}
	return largest ? mapping_load_bias(largest) + wasm->slot_in_file : 0;
}

/* JavaScript's frames ask too, so the answer that there is none is kept for the waiting samples. */
static bool read_region(struct wasm *wasm, uint64_t address, struct wasm_region *region)
{
	const struct code_cache *clock = wasm->clock;
	uint64_t manager = 0;

	for (size_t i = 0; i < WASM_GAPS; i++) {
		if (wasm->gaps[i].checked_at >= clock->sample_time &&
		    holds(&wasm->gaps[i].region, address))
			return false;
	}
	if (!wasm->manager_slot)
		wasm->manager_slot = place_slot(wasm);
	process_read(clock->heap->process, wasm->manager_slot, &manager, sizeof(manager));
	if (wasm_region_find(clock->heap, manager, address, region))
		return true;
	wasm->gaps[wasm->gap_count++ % WASM_GAPS] =
		(struct wasm_gap){ .region = *region, .checked_at = clock->now };
	return false;
}

static struct known_region *add_region(struct wasm *wasm, const struct wasm_region *place,
				       const struct wasm_module_object *object)
{
	struct known_region *known = g_new(struct known_region, 1);

	*known = (struct known_region){
		.place = *place,
		.fingerprint = object->fingerprint,
		.module = place->module ? wasm_module_new(wasm->clock->heap, object) : NULL,
		.first_seen_at = wasm->clock->now,
	};
	for (struct known_region *old; (old = overlapping(wasm, place->start, place->end));) {
		known->other_seen_at = MAX(known->other_seen_at, old->checked_at);
		g_tree_remove(wasm->regions, GSIZE_TO_POINTER(old->place.start));
	}
	g_tree_insert(wasm->regions, GSIZE_TO_POINTER(place->start), known);
	g_ptr_array_add(wasm->all, known);
	wasm->size += sizeof(*known);
	return known;
}

static struct known_region *region_at(struct wasm *wasm, uint64_t address)
{
	const struct code_cache *clock = wasm->clock;
	struct known_region *known = overlapping(wasm, address, address + 1);
	struct wasm_module_object object = { 0 };
	struct wasm_region place;

	if (known && known->checked_at >= clock->sample_time)
		return known;
	if (wasm->size > 2 * MAX_CACHE_SIZE)
		return NULL;
	if (!read_region(wasm, address, &place) ||
	    (place.module && !wasm_module_read(clock->heap, place.module, &object))) {
		if (known && !known->gone_at)
			known->gone_at = clock->now;
		/* A module that has been freed since, or whose process has gone, is still what ran.
		 */
		return known && clock->sample_time < known->gone_at ? known : NULL;
	}
	if (!known || memcmp(&known->place, &place, sizeof(place)) != 0 ||
	    known->fingerprint != object.fingerprint)
		known = add_region(wasm, &place, &object);
	known->checked_at = clock->now;
	known->gone_at = 0;
	return known;
}

/* A module's memory is mapped for it, so the age of the frame's mapping can tell two apart. */
static bool was_there(const struct known_region *known, const struct frame *frame, uint64_t time)
{
	uint64_t mapped_at = frame->mapping->created_at;

	if (known->gone_at)
		return mapped_at <= known->checked_at && !known->other_seen_at;
	return !known->other_seen_at || time >= known->first_seen_at ||
	       mapped_at > known->other_seen_at;
}

bool wasm_find_site(struct wasm *wasm, const struct cursor *cursor, const struct frame *frame,
		    const struct inline_chain **site)
{
	struct known_region *known = wasm->slot_in_file ? region_at(wasm, frame->address) : NULL;

	*site = NULL;
	if (!known || !was_there(known, frame, wasm->clock->sample_time))
		return known && !known->gone_at;
	if (!known->module) {
		*site = wasm->wrapper;
		return true;
	}
	*site = wasm_module_site(known->module, cursor, frame->address,
				 !known->gone_at && wasm->size <= 2 * MAX_CACHE_SIZE);
	wasm->size += wasm_module_take_growth(known->module);
	return true;
}
