#include "user/runtime/v8/wasm_module.h"

#include "user/runtime/v8/maglev.h"
#include "user/runtime/v8/positions.h"
#include "user/runtime/v8/wasm_names.h"

#define MAX_TABLE_SIZE (4 * MIB)
#define ENTRY_OVERHEAD 64 /* what a tree or a hash table adds, about */

struct known_wasm {
	struct wasm_code code;
	bool is_listed; /* it was found among the new code */
	/* These are read when first needed, and only if something was inlined. */
	GBytes *positions;
	GBytes *inlinings;
};

struct wasm_module {
	const struct v8_heap *heap;
	struct wasm_module_object object;
	struct wasm_names names;
	char *file;
	GTree *code;	   /* by start */
	GHashTable *sites; /* by twice the address, + 1 where a thread was interrupted */
	size_t growth;
};

/* These are inlining entries + 1, the outermost first. */
struct inlined_calls {
	uint32_t entries[MAX_INLINING_DEPTH];
	size_t depth;
	bool is_open; /* the pc may be in something that was inlined into the last of them */
};

static int compare_starts(const void *left, const void *right, void *context G_GNUC_UNUSED)
{
	return (left > right) - (left < right);
}

static void free_known(void *data)
{
	struct known_wasm *known = data;

	g_clear_pointer(&known->positions, g_bytes_unref);
	g_clear_pointer(&known->inlinings, g_bytes_unref);
	g_free(known);
}

struct wasm_module *wasm_module_new(const struct v8_heap *heap,
				    const struct wasm_module_object *object)
{
	struct wasm_module *module = g_new(struct wasm_module, 1);
	struct wasm_names names =
		wasm_names_read(heap->process, object->binary, object->binary_size);

	*module = (struct wasm_module){
		.heap = heap,
		.object = *object,
		.names = names,
		.file = names.module ? g_strconcat("wasm:", names.module, NULL)
				     : g_strdup_printf("wasm:%08x", (uint32_t)object->fingerprint),
		.code = g_tree_new_full(compare_starts, NULL, NULL, free_known),
		.sites = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.growth = KIB + names.size,
	};
	return module;
}

void wasm_module_free(struct wasm_module *module)
{
	wasm_names_clear(&module->names);
	g_free(module->file);
	g_tree_unref(module->code);
	g_hash_table_unref(module->sites);
	g_free(module);
}

size_t wasm_module_take_growth(struct wasm_module *module)
{
	size_t growth = module->growth;

	module->growth = 0;
	return growth;
}

static struct known_wasm *known_at(const struct wasm_module *module, uint64_t address)
{
	GTreeNode *above = g_tree_upper_bound(module->code, GSIZE_TO_POINTER(address));
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(module->code);
	struct known_wasm *known = node ? g_tree_node_value(node) : NULL;

	return known && address - known->code.start < known->code.size ? known : NULL;
}

static struct known_wasm *keep(struct wasm_module *module, const struct wasm_code *code)
{
	struct known_wasm *known = g_tree_lookup(module->code, GSIZE_TO_POINTER(code->start));

	if (known)
		return known;
	known = g_new(struct known_wasm, 1);
	*known = (struct known_wasm){ .code = *code };
	g_tree_insert(module->code, GSIZE_TO_POINTER(code->start), known);
	module->growth += sizeof(*known) + ENTRY_OVERHEAD;
	return known;
}

/* The list only grows, so all that is older than an entry that was listed has been kept. */
static bool keep_new(const struct wasm_code *code, void *module)
{
	struct known_wasm *known = keep(module, code);
	bool was_listed = known->is_listed;

	known->is_listed = true;
	return !was_listed;
}

static struct known_wasm *read_code(struct wasm_module *module, uint64_t address)
{
	struct wasm_code code;

	wasm_code_visit_new(module->heap, &module->object, keep_new, module);

	struct known_wasm *known = known_at(module, address);

	if (!known && wasm_code_find_sorted(module->heap, &module->object, address, &code))
		return keep(module, &code);
	return known;
}

static GBytes *read_table(struct wasm_module *module, uint64_t address, size_t size)
{
	g_autofree void *bytes = size <= MAX_TABLE_SIZE ? g_malloc(size) : NULL;

	if (!bytes || !process_read(module->heap->process, address, bytes, size))
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

/* An entry starts with the function's index, and ends with the position of its call. */
static bool read_entry(const struct wasm_module *module, const struct known_wasm *known,
		       uint32_t entry, uint32_t *index, uint64_t *call)
{
	size_t size = module->heap->layout->wasm.inlining_size;
	struct byte_reader reader = reader_of_bytes(known->inlinings);

	byte_reader_seek(&reader, (entry - 1) * size);
	*index = byte_reader_u32(&reader);
	byte_reader_seek(&reader, entry * size - sizeof(uint64_t));
	*call = byte_reader_u64(&reader);
	return !reader.failed;
}

/*
 * Only calls and accesses to memory have positions, so plain arithmetic leaves no trace. This tells
 * whether a call was inlined between two positions in one function. Out of order, any call may be.
 */
static bool has_call_between(const struct wasm_module *module, const struct known_wasm *known,
			     uint64_t before, uint64_t after)
{
	int64_t from = POSITION_OFFSET(before);
	int64_t to = POSITION_OFFSET(after);
	uint32_t index;
	uint64_t call;

	for (uint32_t entry = 1; read_entry(module, known, entry, &index, &call); entry++) {
		if (POSITION_INLINING(call) == POSITION_INLINING(before) &&
		    (!after || to < from ||
		     (POSITION_OFFSET(call) >= from && POSITION_OFFSET(call) <= to)))
			return true;
	}
	return false;
}

static void read_tables(struct wasm_module *module, struct known_wasm *known)
{
	const struct wasm_code *code = &known->code;
	g_autoptr(GBytes) positions = read_table(module, code->positions, code->positions_size);
	g_autoptr(GBytes) inlinings =
		read_table(module, code->positions + code->positions_size, code->inlinings_size);

	if (!positions || !inlinings)
		return;
	known->positions = g_steal_pointer(&positions);
	known->inlinings = g_steal_pointer(&inlinings);
	module->growth += (size_t)code->positions_size + code->inlinings_size;
}

static struct inlined_calls calls_at_position(const struct wasm_module *module,
					      const struct known_wasm *known, uint64_t position)
{
	struct inlined_calls calls = { 0 };
	uint32_t index;

	for (uint32_t entry = POSITION_INLINING(position); entry; calls.depth++) {
		if (calls.depth == MAX_INLINING_DEPTH)
			return (struct inlined_calls){ .is_open = true };
		memmove(calls.entries + 1, calls.entries, calls.depth * sizeof(*calls.entries));
		calls.entries[0] = entry;
		if (!read_entry(module, known, entry, &index, &position))
			return (struct inlined_calls){ .is_open = true };
		entry = POSITION_INLINING(position);
	}
	return calls;
}

/* A call has a position of its own. Elsewhere, only what the two nearest share is certain. */
static struct inlined_calls calls_at(const struct wasm_module *module,
				     const struct known_wasm *known, uint64_t offset, bool is_call)
{
	if (!known->positions)
		return (struct inlined_calls){ .is_open = known->code.inlinings_size };

	struct position_walk walk = position_walk_start(module->heap->layout, known->positions);
	uint64_t before = position_walk_to(&walk, offset + 1);
	struct inlined_calls calls = calls_at_position(module, known, before);

	if (is_call || walk.offset == offset + 1)
		return calls;

	uint64_t after = position_walk_next(&walk, UINT64_MAX) ? walk.position : 0;
	struct inlined_calls next = calls_at_position(module, known, after);
	size_t shared = 0;

	while (shared < MIN(calls.depth, next.depth) &&
	       calls.entries[shared] == next.entries[shared])
		shared++;
	calls.is_open |= next.is_open || shared < MAX(calls.depth, next.depth) ||
			 has_call_between(module, known, before, after);
	calls.depth = shared;
	return calls;
}

/* An index says nothing without its module. */
static struct source_function function_of(struct wasm_module *module, uint32_t index)
{
	char *name = g_hash_table_lookup(module->names.functions, GUINT_TO_POINTER(index));

	if (!name) {
		name = g_strdup_printf("wasm-function[%u] %s", index, module->file);
		g_hash_table_insert(module->names.functions, GUINT_TO_POINTER(index), name);
		module->growth += strlen(name) + ENTRY_OVERHEAD;
	}
	return (struct source_function){ .name = name, .file = module->file };
}

static struct inline_chain *function_site(struct wasm_module *module,
					  const struct known_wasm *known, uint64_t address,
					  bool is_call)
{
	const struct wasm_code *code = &known->code;
	struct inlined_calls calls = calls_at(module, known, address - code->start, is_call);
	size_t depth = 1 + calls.depth + calls.is_open;
	struct inline_chain *site = inline_chain_new(
		tier_find("v8", code->kind == WASM_LIFTOFF ? "liftoff" : "wasm"), address, depth);
	uint32_t index;
	uint64_t call;

	site->code_start = code->start;
	site->code_size = code->size;
	site->functions[0] = (struct source_function){ .name = INLINED_NAME };
	site->functions[depth - 1] = function_of(module, code->index);
	for (size_t i = 0; i < calls.depth; i++) {
		read_entry(module, known, calls.entries[i], &index, &call);
		site->functions[depth - 2 - i] = function_of(module, index);
	}
	return site;
}

static struct inline_chain *stub_site(const struct wasm_code *code)
{
	struct inline_chain *site = inline_chain_new(tier_find("v8", "builtin"), 0, 1);

	site->functions[0].name = code->kind == WASM_WRAPPER ? "wasm-to-js" : "wasm-jump-table";
	return site;
}

const struct inline_chain *wasm_module_site(struct wasm_module *module, const struct cursor *cursor,
					    uint64_t address, bool may_read)
{
	void *key = GSIZE_TO_POINTER(2 * address + cursor->was_interrupted);
	struct inline_chain *site = g_hash_table_lookup(module->sites, key);

	if (site)
		return site;

	struct known_wasm *known = known_at(module, address);

	if (!known && may_read)
		known = read_code(module, address);
	if (!known)
		return NULL;
	if (known->code.inlinings_size && !known->positions && may_read)
		read_tables(module, known);
	site = known->code.kind < WASM_WRAPPER
		       ? function_site(module, known, address, !cursor->was_interrupted)
		       : stub_site(&known->code);
	g_hash_table_insert(module->sites, key, site);
	module->growth += sizeof(*site) + site->depth * sizeof(*site->functions) + ENTRY_OVERHEAD;
	return site;
}
