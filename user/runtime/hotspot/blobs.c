#include "user/runtime/hotspot/blobs.h"

#define HEADER_SIZE 448
#define MAX_BLOB_SIZE (64 * MIB)
#define MAX_FRAME_WORDS 65536
#define FREE_SEGMENT 0xff
#define SEGMENT_MAP_WINDOW 512
#define HINT_STRETCH 1024
#define LEVEL_C2 4
#define PC_TABLE_SENTINELS 2

/* A heap block's header, and the blob's right after it. */
struct header {
	uint8_t bytes[HEADER_SIZE];
	size_t size;
	size_t blob_offset;
	uint64_t address;
};

static const struct code_heap *heap_of(const struct jvm *jvm, uint64_t pc)
{
	for (size_t i = 0; i < jvm->heap_count; i++) {
		if (jvm->heaps[i].start <= pc && pc < jvm->heaps[i].end)
			return &jvm->heaps[i];
	}
	return NULL;
}

bool is_in_code_cache(const struct jvm *jvm, uint64_t pc)
{
	return heap_of(jvm, pc);
}

/* A byte for each segment says how far to go back, until a 0 marks the block's start. */
static uint64_t find_block(struct jvm *jvm, const struct code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;
	uint8_t window[SEGMENT_MAP_WINDOW];

	while (!process_is_out_of_reads(jvm->process)) {
		uint64_t first = segment - MIN(segment, sizeof(window) - 1);

		if (!process_read(jvm->process, heap->segment_map + first, window,
				  segment - first + 1))
			return 0;
		while (segment >= first) {
			uint8_t distance = window[segment - first];

			if (distance == FREE_SEGMENT || distance > segment)
				return 0;
			if (!distance)
				return heap->start + (segment << heap->segment_shift);
			segment -= distance;
		}
	}
	return 0;
}

static bool read_header(const struct jvm *jvm, uint64_t address, struct header *header)
{
	header->address = address;
	header->blob_offset = jvm->layout.block_size.offset;
	header->size = process_read_some(jvm->process, address - header->blob_offset, header->bytes,
					 HEADER_SIZE);
	return header->size > header->blob_offset;
}

static uint64_t field_of(const struct header *header, struct vm_field field)
{
	return (uint64_t)vm_extract(header->bytes + header->blob_offset,
				    header->size - header->blob_offset, field);
}

/* JDKs differ in whether they store a pointer, or an offset from some base. */
static uint64_t place_of(const struct header *header, struct vm_field field, uint64_t base)
{
	uint64_t value = field_of(header, field);

	if (field.width == sizeof(uint64_t))
		return value;
	return base + (field.width == sizeof(uint16_t) ? (uint16_t)value : value);
}

static bool is_used(const struct jvm *jvm, const struct header *header)
{
	return vm_extract(header->bytes, header->size, jvm->layout.block_is_used);
}

static bool is_method(enum blob_kind kind)
{
	return kind == BLOB_COMPILED || kind == BLOB_NATIVE_WRAPPER;
}

static struct blob_identity identity_of(const struct jvm *jvm, const struct header *header,
					enum blob_kind kind)
{
	return (struct blob_identity){
		.name = field_of(header, jvm->layout.blob_name),
		.size = field_of(header, jvm->layout.blob_size),
		.compile_id = is_method(kind) ? field_of(header, jvm->layout.compile_id) : 0
	};
}

static bool is_same_blob(const struct jvm *jvm, const struct header *header,
			 const struct blob *blob)
{
	struct blob_identity identity = identity_of(jvm, header, blob->kind);

	return !memcmp(&identity, &blob->identity, sizeof(identity));
}

bool blob_is_intact(struct jvm *jvm, struct blob *blob)
{
	struct header header;

	if (read_header(jvm, blob->address, &header) && is_used(jvm, &header) &&
	    is_same_blob(jvm, &header, blob))
		return true;
	if (blob->running_at)
		known_frames_clear(&jvm->known_frames);
	blob->running_at = 0;
	return false;
}

void blob_note_running(const struct jvm *jvm, struct blob *blob)
{
	if (is_method(blob->kind) && blob->checked_at >= jvm->sample_time)
		blob->running_at = MAX(blob->running_at, jvm->sample_time);
}

static bool holds(const struct blob *blob, uint64_t pc)
{
	return pc - blob->address < blob->identity.size;
}

uint64_t blob_valid_until(const struct jvm *jvm, const struct blob *blob)
{
	bool is_permanent = blob->kind == BLOB_INTERPRETER || holds(blob, jvm->call_stub_return);

	return is_permanent || marking_spares(&jvm->marking, blob->running_at) ? UINT64_MAX
									       : blob->checked_at;
}

static enum blob_kind kind_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_NATIVE_WRAPPER },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "I2C/C2I", BLOB_ADAPTER },
		{ "vtable chunks", BLOB_FRAMELESS_STUB },
		{ "InlineCacheBuffer", BLOB_FRAMELESS_STUB },
		{ "MethodHandles adapters", BLOB_FRAMELESS_STUB },
		{ "native signature handlers", BLOB_FRAMELESS_STUB },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (g_str_has_prefix(name, kinds[i].prefix))
			return kinds[i].kind;
	}
	return BLOB_STUB;
}

static void describe_method(const struct hotspot_layout *layout, const struct header *header,
			    struct blob *blob)
{
	uint64_t level = field_of(header, layout->compile_level);
	uint64_t tables = layout->immutable_data.exists ? field_of(header, layout->immutable_data)
							: blob->address;
	uint64_t metadata_base = blob->address;

	if (layout->mutable_data.exists)
		metadata_base = field_of(header, layout->mutable_data);
	else if (layout->immutable_data.exists)
		metadata_base = place_of(header, layout->blob_data, blob->address);
	blob->tier = tier_find("hotspot", blob->kind == BLOB_NATIVE_WRAPPER ? "jni"
					  : level == LEVEL_C2		    ? "c2"
									    : "c1");
	blob->method = field_of(header, layout->method);
	blob->verified_entry = place_of(header, layout->verified_entry, blob->code);
	blob->osr_entry = field_of(header, layout->osr_entry);
	blob->stub_section = place_of(header, layout->stub_section, blob->address);
	blob->deopt_handlers[0] = place_of(header, layout->deopt_handler, blob->address);
	blob->deopt_handlers[1] = place_of(header, layout->deopt_handle_handler, blob->address);
	blob->original_pc_slot = field_of(header, layout->original_pc_slot);
	blob->pc_table = place_of(header, layout->pc_table, tables);
	blob->scopes = place_of(header, layout->scopes, tables);
	blob->pc_table_end = layout->immutable_data.exists
				     ? blob->scopes
				     : place_of(header, layout->pc_table_end, tables);
	blob->metadata = place_of(header, layout->metadata, metadata_base);
}

/* Each safepoint has an oop map, so any further entries are those of DebugNonSafepoints. */
static bool has_exact_table(const struct jvm *jvm, const struct header *header,
			    const struct blob *blob)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t oop_maps = field_of(header, layout->oop_maps);
	uint64_t entries =
		(blob->pc_table_end - blob->pc_table) / MAX(layout->pc_entry_size.offset, 1);
	uint32_t safepoints;

	return oop_maps && layout->oop_map_count.exists &&
	       process_read(jvm->process, oop_maps + layout->oop_map_count.offset, &safepoints,
			    sizeof(safepoints)) &&
	       entries > (uint64_t)safepoints + PC_TABLE_SENTINELS;
}

static struct blob *read_blob(struct jvm *jvm, uint64_t pc)
{
	const struct hotspot_layout *layout = &jvm->layout;
	const struct code_heap *heap = heap_of(jvm, pc);
	uint64_t block = heap ? find_block(jvm, heap, pc) : 0;
	struct header header;
	char name[64] = "nmethod";

	if (!block || !read_header(jvm, block + layout->block_size.offset, &header) ||
	    !is_used(jvm, &header))
		return NULL;

	uint64_t name_address = field_of(&header, layout->blob_name);

	if (!jvm->nmethod_name || name_address != jvm->nmethod_name)
		vm_read_string(jvm->process, name_address, name, sizeof(name));
	if (!strcmp(name, "nmethod"))
		jvm->nmethod_name = name_address;

	uint64_t frame_words = field_of(&header, layout->frame_words);
	struct blob blob = {
		.address = header.address,
		.id = unique_id(),
		.kind = kind_of(name),
		.code = place_of(&header, layout->code_begin, header.address),
		.frame_size = frame_words <= MAX_FRAME_WORDS ? frame_words * WORD_SIZE : 0,
		.first_seen_at = clock_now(CLOCK_MONOTONIC),
	};

	blob.identity = identity_of(jvm, &header, blob.kind);
	if (!*name || blob.identity.size > MAX_BLOB_SIZE ||
	    pc - blob.address >= blob.identity.size || blob.code < blob.address || blob.code > pc)
		return NULL;
	blob.name = g_string_chunk_insert_const(jvm->names, name);
	blob.frame_complete = blob.code + field_of(&header, layout->frame_complete);
	blob.checked_at = blob.first_seen_at;
	process_read(jvm->process, jvm->unload_counter, &blob.first_epoch,
		     sizeof(blob.first_epoch));
	if (is_method(blob.kind))
		describe_method(layout, &header, &blob);
	blob.is_exact = blob.kind == BLOB_COMPILED && has_exact_table(jvm, &header, &blob);
	redefinitions_check(&jvm->redefinitions, jvm->process, layout);
	blob.known_from = jvm->redefinitions.unchanged_since;
	return g_memdup2(&blob, sizeof(blob));
}

void blob_free(struct blob *blob)
{
	g_clear_pointer(&blob->sites, g_hash_table_unref);
	g_free(blob);
}

/* A search function for the tree, with a range as the key. */
static int compare_with_range(const void *key, const void *range)
{
	const struct blob *blob = key;
	const uint64_t *bounds = range;

	if (bounds[1] <= blob->address)
		return -1;
	return bounds[0] >= blob->address + blob->identity.size;
}

static struct blob *cached_in(const struct jvm *jvm, uint64_t start, uint64_t size)
{
	return g_tree_search(jvm->blobs, compare_with_range, (uint64_t[]){ start, start + size });
}

static struct blob **hint_for(const struct jvm *jvm, uint64_t pc)
{
	return &jvm->blob_hints[pc / HINT_STRETCH % BLOB_HINTS];
}

static struct blob *cached_at(const struct jvm *jvm, uint64_t pc)
{
	struct blob **hint = hint_for(jvm, pc);

	if (!*hint || !holds(*hint, pc))
		*hint = cached_in(jvm, pc, 1);
	return *hint;
}

static void drop(struct jvm *jvm, struct blob *blob)
{
	uint64_t stretches = MIN(blob->identity.size / HINT_STRETCH + 2, BLOB_HINTS);

	for (uint64_t i = 0; i < stretches; i++)
		*hint_for(jvm, blob->address + i * HINT_STRETCH) = NULL;
	known_frames_clear(&jvm->known_frames);
	g_tree_steal(jvm->blobs, blob);
	g_ptr_array_add(jvm->dropped_blobs, blob);
}

static bool has_kept_running_code(const struct jvm *jvm)
{
	uint32_t epoch;

	return jvm->sample_code_epoch &&
	       process_read(jvm->process, jvm->code_counter, &epoch, sizeof(epoch)) &&
	       epoch == *jvm->sample_code_epoch;
}

static void remember(struct jvm *jvm, struct blob *blob)
{
	for (struct blob *old; (old = cached_in(jvm, blob->address, blob->identity.size));) {
		/* Two methods can compile to the same bytes, so a sample's copy cannot tell. */
		if (old->code == blob->code && old->stub_section == blob->stub_section)
			blob->known_from = has_kept_running_code(jvm)
						   ? MAX(blob->known_from, jvm->sample_time)
						   : blob->first_seen_at;
		drop(jvm, old);
	}
	g_tree_insert(jvm->blobs, blob, blob);
}

struct blob *blob_find(struct jvm *jvm, uint64_t pc)
{
	struct blob *cached = cached_at(jvm, pc);
	struct header header;

	if (cached && blob_valid_until(jvm, cached) >= jvm->sample_time)
		return cached;

	uint64_t now = clock_now(CLOCK_MONOTONIC);

	/* A JVM that has exited is named from what was cached. */
	if (cached && !read_header(jvm, cached->address, &header))
		return cached;

	bool is_same = cached && is_same_blob(jvm, &header, cached);

	if (is_same && is_used(jvm, &header)) {
		cached->checked_at = now;
		return cached;
	}

	struct blob *fresh = read_blob(jvm, pc);

	/* Code that was freed, with nothing in its place yet, is what was running. */
	if (!fresh)
		return is_same ? cached : NULL;
	remember(jvm, fresh);
	*hint_for(jvm, pc) = fresh;
	return fresh;
}

bool blob_is_deopt_handler(const struct blob *blob, uint64_t pc)
{
	return blob->kind == BLOB_COMPILED &&
	       (pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]);
}

bool blob_is_of_continuations(const struct blob *blob)
{
	return blob->kind == BLOB_STUB && strstr(blob->name, "continuation");
}
