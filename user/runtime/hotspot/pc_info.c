#include "user/runtime/hotspot/pc_info.h"

#include "user/runtime/hotspot/methods.h"

#define MAX_INLINING_DEPTH 64
#define MAX_PC_ENTRY_SIZE 32
#define MAX_PC_TABLE_SIZE (16 * MIB)
#define SCOPE_START_SIZE 15 /* three numbers of up to five bytes */

struct pc_entry {
	int64_t offset;
	uint64_t scope;
};

static bool read_pc_entry(const struct jvm *jvm, const struct blob *blob, uint64_t index,
			  struct pc_entry *entry)
{
	const struct hotspot_layout *layout = &jvm->layout;
	size_t size = MIN(layout->pc_entry_size.offset, MAX_PC_ENTRY_SIZE);
	uint8_t bytes[MAX_PC_ENTRY_SIZE];

	if (block_cache_read(jvm->tables, blob->id, blob->pc_table + index * size, bytes, size) <
	    size)
		return false;
	entry->offset = vm_extract(bytes, size, layout->pc_entry_offset);
	entry->scope = (uint64_t)vm_extract(bytes, size, layout->pc_entry_scope);
	return true;
}

/* The first entry at or after the pc, as HotSpot itself takes it. */
static bool find_pc_entry(const struct jvm *jvm, const struct blob *blob, uint64_t pc,
			  struct pc_entry *found)
{
	uint64_t size = blob->pc_table_end - blob->pc_table;
	uint64_t high = size / MAX(jvm->layout.pc_entry_size.offset, 1);
	struct pc_entry entry = { 0 };

	if (size > MAX_PC_TABLE_SIZE)
		return false;
	*found = (struct pc_entry){ .offset = -1 };
	for (uint64_t low = 0; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (!read_pc_entry(jvm, blob, middle, &entry))
			return false;
		if (entry.offset < (int64_t)(pc - blob->code)) {
			low = middle + 1;
		} else {
			*found = entry;
			high = middle;
		}
	}
	return true;
}

static void pc_info_free(struct pc_info *site)
{
	g_free(site->names[0].site);
	g_free(site->names[1].site);
	g_free(site);
}

static struct pc_info *find_or_add(struct jvm *jvm, struct blob *blob, uint64_t pc)
{
	if (!blob->sites)
		blob->sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)pc_info_free);

	struct pc_info *site = g_hash_table_lookup(blob->sites, GSIZE_TO_POINTER(pc));

	if (site)
		return site;
	site = g_new0(struct pc_info, 1);
	jvm->cached_size += sizeof(*site);
	g_hash_table_insert(blob->sites, GSIZE_TO_POINTER(pc), site);
	return site;
}

struct pc_info *pc_info_at(struct jvm *jvm, struct blob *blob, uint64_t pc)
{
	struct pc_info *site = find_or_add(jvm, blob, pc);
	struct pc_entry entry;

	if (site->is_looked_up)
		return site;
	site->is_looked_up = true;
	if (blob->kind != BLOB_COMPILED || !find_pc_entry(jvm, blob, pc, &entry))
		return site;

	bool is_safepoint = entry.offset == (int64_t)(pc - blob->code);

	/* With a safepoint's scope, the blob is checked once that has been read too. */
	if ((is_safepoint && entry.scope) || blob_is_intact(jvm, blob)) {
		site->table_was_read = true;
		site->is_safepoint = is_safepoint;
		site->scope = entry.scope;
	}
	return site;
}

/* A scope is its caller's offset, its method's number and its bytecode index + 1. */
static size_t read_scopes(struct jvm *jvm, struct blob *blob, uint64_t scope,
			  struct source_function *functions)
{
	uint64_t address = 0;
	size_t depth = 0;

	while (scope && depth < MAX_INLINING_DEPTH) {
		uint8_t bytes[SCOPE_START_SIZE];
		size_t size = block_cache_read(jvm->tables, blob->id, blob->scopes + scope, bytes,
					       sizeof(bytes));
		struct byte_reader reader = { .bytes = bytes, .size = size };
		uint64_t caller = read_unsigned5(jvm, &reader);
		uint64_t number = read_unsigned5(jvm, &reader);
		int64_t bytecode_index = (int32_t)read_unsigned5(jvm, &reader) - INT64_C(1);
		struct method *method;

		if (reader.failed || caller >= scope ||
		    block_cache_read(jvm->tables, blob->id,
				     blob->metadata + (number - 1) * WORD_SIZE, &address,
				     WORD_SIZE) < WORD_SIZE ||
		    method_find(jvm, address, &method) != METHOD_FOUND)
			return 0;
		functions[depth++] = method_at(method, bytecode_index);
		scope = caller;
	}
	return !scope && address == blob->method && blob_is_intact(jvm, blob) ? depth : 0;
}

/*
 * The compilers move code across safepoints, and an inlined method that has none leaves no trace.
 * So the safepoints around a pc prove nothing about it, not even the frames that they share.
 */
static size_t name_without_scope(const struct method *method, bool may_be_inlined,
				 struct source_function *functions)
{
	size_t depth = 0;

	if (may_be_inlined && method->may_call)
		functions[depth++] = (struct source_function){ .name = INLINED_NAME };
	functions[depth] = method_at(method, 0);
	functions[depth].line = 0;
	return depth + 1;
}

/* Returns the number of functions, or 0 if they cannot be read. */
static size_t find_functions(struct jvm *jvm, struct blob *blob, const struct method *method,
			     uint64_t pc, enum pc_kind kind, struct source_function *functions)
{
	if (pc <= blob->frame_complete) {
		functions[0] = method_at(method, 0);
		return 1;
	}
	if (blob->kind != BLOB_COMPILED || kind == PC_IN_PROLOGUE_OR_EPILOGUE)
		return name_without_scope(method, false, functions);
	if (!blob->is_exact && kind != PC_RETURN_ADDRESS)
		return name_without_scope(method, true, functions);

	/* An entry at the pc describes the instruction before it, which is what took the time. */
	const struct pc_info *site = pc_info_at(jvm, blob, pc);

	if (!site->table_was_read)
		return 0;
	if (site->scope && (blob->is_exact || site->is_safepoint))
		return read_scopes(jvm, blob, site->scope, functions);
	return name_without_scope(method, !blob->is_exact, functions);
}

static struct inline_chain *name_stub(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct inline_chain *named = inline_chain_new(tier_find("hotspot", "stub"), pc, 1);

	named->functions[0].name = pc == jvm->call_stub_return ? "call_stub" : blob->name;
	return named;
}

const struct inline_chain *pc_info_name(struct jvm *jvm, struct blob *blob, uint64_t pc,
					enum pc_kind kind)
{
	struct pc_info *site = find_or_add(jvm, blob, pc);
	struct site_name *name = &site->names[kind == PC_RETURN_ADDRESS];
	struct source_function functions[MAX_INLINING_DEPTH];
	struct method *method;

	if (!blob->tier)
		return name->site ? name->site : (name->site = name_stub(jvm, blob, pc));
	/* Asked each time, since the blob may be of a class that was loaded after this sample. */
	if (blob->known_from > jvm->sample_time ||
	    method_find(jvm, blob->method, &method) != METHOD_FOUND)
		return NULL;
	if (name->site && name->epoch == jvm->sample_epoch)
		return name->site;
	/* Across an unloading, the blob and its method's address may each have been reused. */
	if (jvm->sample_has_epoch && blob->first_epoch != jvm->sample_epoch &&
	    (blob->first_seen_at > jvm->sample_time || !blob_is_intact(jvm, blob)))
		return NULL;

	size_t depth = find_functions(jvm, blob, method, pc, kind, functions);

	if (!depth)
		return NULL;
	g_free(name->site);
	name->site = inline_chain_new(blob->tier, pc, depth);
	name->site->code_start = blob->code;
	name->site->code_size = blob->stub_section - blob->code;
	name->epoch = jvm->sample_epoch;
	jvm->cached_size += depth * sizeof(*functions);
	memcpy(name->site->functions, functions, depth * sizeof(*functions));
	return name->site;
}
