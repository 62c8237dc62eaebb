#include "user/runtime/hotspot/sites.h"

#include "user/runtime/hotspot/methods.h"

#define MAX_INLINING_DEPTH 64
#define MAX_PC_ENTRY_SIZE 32
#define MAX_PC_TABLE_SIZE (16 * MIB)
#define SCOPE_START_SIZE 15 /* three numbers of up to five bytes */

struct pc_entry {
	int64_t offset;
	uint64_t scope;
	uint64_t scope_before; /* of the entry before it */
};

static bool read_pc_entry(const struct jvm *jvm, const struct blob *blob, uint64_t index,
			  struct pc_entry *entry)
{
	const struct hotspot_layout *layout = &jvm->layout;
	size_t size = MIN(layout->pc_entry_size.offset, MAX_PC_ENTRY_SIZE);
	uint8_t bytes[MAX_PC_ENTRY_SIZE];

	if (!process_read(jvm->process, blob->pc_table + index * size, bytes, size))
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
	uint64_t scope_before = 0;

	if (size > MAX_PC_TABLE_SIZE)
		return false;
	*found = (struct pc_entry){ .offset = -1 };
	for (uint64_t low = 0; low < high;) {
		uint64_t middle = low + (high - low) / 2;

		if (!read_pc_entry(jvm, blob, middle, &entry))
			return false;
		if (entry.offset < (int64_t)(pc - blob->code)) {
			scope_before = entry.scope;
			low = middle + 1;
		} else {
			*found = entry;
			high = middle;
		}
	}
	found->scope_before = scope_before;
	return true;
}

struct code_site *code_site_at(struct jvm *jvm, struct blob *blob, uint64_t pc)
{
	struct code_site *site = g_hash_table_lookup(blob->sites, GSIZE_TO_POINTER(pc));
	struct pc_entry entry;

	if (site)
		return site;
	site = g_new0(struct code_site, 1);
	jvm->cached_size += sizeof(*site);
	g_hash_table_insert(blob->sites, GSIZE_TO_POINTER(pc), site);
	if (blob->kind == BLOB_COMPILED && find_pc_entry(jvm, blob, pc, &entry) &&
	    blob_is_intact(jvm, blob)) {
		site->table_was_read = true;
		site->is_safepoint = entry.offset == (int64_t)(pc - blob->code);
		site->scope = entry.scope;
		site->scope_before = entry.scope_before;
	}
	return site;
}

void code_site_free(struct code_site *site)
{
	g_free(site->names[0].site);
	g_free(site->names[1].site);
	g_free(site);
}

/* A scope is its caller's offset, its method's number and its bytecode index + 1. */
static size_t read_scopes(struct jvm *jvm, const struct blob *blob, uint64_t scope,
			  struct site_function *functions)
{
	uint64_t address = 0;
	size_t depth = 0;

	while (scope && depth < MAX_INLINING_DEPTH) {
		uint8_t bytes[SCOPE_START_SIZE];
		struct byte_reader reader = { bytes,
					      process_read_some(jvm->process, blob->scopes + scope,
								bytes, sizeof(bytes)),
					      0, false };
		uint64_t caller = read_unsigned5(jvm, &reader);
		uint64_t number = read_unsigned5(jvm, &reader);
		int64_t bytecode_index = (int32_t)read_unsigned5(jvm, &reader) - INT64_C(1);
		struct method *method;

		address = vm_read_word(jvm->process, blob->metadata + (number - 1) * WORD_SIZE);
		if (reader.failed || caller >= scope || !jvm_may_read(jvm, sizeof(bytes)) ||
		    method_find(jvm, address, &method) != METHOD_FOUND)
			return 0;
		functions[depth++] = method_at(method, bytecode_index);
		scope = caller;
	}
	return !scope && address == blob->method && blob_is_intact(jvm, blob) ? depth : 0;
}

/*
 * A call to an intrinsic's stub has no entry in the table, and the next entry may be of any other
 * inlined method. So only the methods that the entries on both sides share are kept.
 */
static size_t keep_shared_scopes(struct jvm *jvm, const struct blob *blob, uint64_t other_scope,
				 struct site_function *functions, size_t depth)
{
	struct site_function others[MAX_INLINING_DEPTH];
	size_t other_depth = other_scope ? read_scopes(jvm, blob, other_scope, others) : 0;
	size_t shared = 1;

	while (shared < MIN(depth, other_depth) &&
	       functions[depth - 1 - shared].name == others[other_depth - 1 - shared].name)
		shared++;
	if (shared >= depth)
		return depth;
	memmove(functions + 1, functions + depth - shared, shared * sizeof(*functions));
	functions[0] = (struct site_function){ .name = INLINED_NAME };
	functions[1].line = 0;
	return shared + 1;
}

static struct named_site *name_stub(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	struct named_site *named = named_site_new(tier_find("hotspot", "stub"), pc, 1);

	named->functions[0].name = pc == jvm->call_stub_return ? "call_stub" : blob->name;
	return named;
}

const struct named_site *code_site_name(struct jvm *jvm, struct blob *blob, uint64_t pc,
					bool is_call)
{
	struct code_site *site = code_site_at(jvm, blob, pc);
	bool is_unlisted_call = is_call && !site->is_safepoint;
	struct site_name *name = &site->names[is_unlisted_call];
	struct site_function functions[MAX_INLINING_DEPTH];
	struct method *method;

	if (!blob->tier)
		return name->site ? name->site : (name->site = name_stub(jvm, blob, pc));
	/* Asked each time, since the blob may be of a class that was loaded after this sample. */
	if (method_find(jvm, blob->method, &method) != METHOD_FOUND)
		return NULL;
	if (name->site && name->epoch == jvm->sample_epoch)
		return name->site;
	/* Across an unloading, the blob and its method's address may each have been reused. */
	if (jvm->sample_has_epoch && blob->first_epoch != jvm->sample_epoch &&
	    (blob->first_seen_at > jvm->sample_time || !blob_is_intact(jvm, blob)))
		return NULL;

	/* The table has nothing on a prologue, and its next entry may be of an inlined method. */
	bool has_scope = site->scope && pc > blob->frame_complete;
	size_t depth = has_scope ? read_scopes(jvm, blob, site->scope, functions) : 1;

	if (!depth || (blob->kind == BLOB_COMPILED && !site->table_was_read))
		return NULL;
	if (has_scope && is_unlisted_call)
		depth = keep_shared_scopes(jvm, blob, site->scope_before, functions, depth);
	if (!has_scope) {
		functions[0] = method_at(method, 0);
		functions[0].line = pc <= blob->frame_complete ? functions[0].line : 0;
	}
	g_free(name->site);
	name->site = named_site_new(blob->tier, pc, depth);
	name->site->code_start = blob->code;
	name->site->code_size = blob->stub_section - blob->code;
	name->epoch = jvm->sample_epoch;
	jvm->cached_size += depth * sizeof(*functions);
	memcpy(name->site->functions, functions, depth * sizeof(*functions));
	return name->site;
}
