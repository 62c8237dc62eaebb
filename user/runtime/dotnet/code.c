#include "user/runtime/dotnet/code.h"

#include "user/runtime/dotnet/il_offsets.h"
#include "user/runtime/dotnet/processor.h"

/*
 * All plain methods in a heap go with their assembly's allocator. Any other, whose heap may be
 * another assembly's, is told by its name. The result is 0 if that cannot be read.
 */
static uint64_t identity_of(struct clr *clr, const struct code_place *place,
			    const struct clr_method *method)
{
	if (method->module && !method->is_generic)
		return hash_pair(place->heap, method->module->owner);

	struct method_names names = method_read_names(clr, method);
	uint64_t name = names.shown ? hash_bytes(names.shown, strlen(names.shown)) : 0;

	method_names_clear(&names);
	return name ? hash_pair(hash_pair(place->method_start, place->method_size), name) : 0;
}

static uint64_t identity_at(struct clr *clr, uint64_t address)
{
	struct code_place place;
	struct clr_method method;

	if (!code_map_find(clr, address, &place) || !place.method ||
	    !method_read(clr, place.method, &method))
		return 0;
	return identity_of(clr, &place, &method);
}

static struct lease *find_lease(struct clr *clr, uint64_t identity, uint64_t address)
{
	struct lease *lease = g_hash_table_lookup(clr->leases, GSIZE_TO_POINTER(identity));

	if (!lease) {
		lease = g_new(struct lease, 1);
		*lease = (struct lease){ .identity = identity, .has_ended = true };
		g_hash_table_insert(clr->leases, GSIZE_TO_POINTER(identity), lease);
	}
	if (lease->has_ended)
		*lease = (struct lease){ .identity = identity,
					 .address = address,
					 .first_seen_at = clock_now(CLOCK_MONOTONIC) };
	return lease;
}

static bool renew(struct clr *clr, struct lease *lease)
{
	lease->checked_at = clock_now(CLOCK_MONOTONIC);
	lease->has_ended = lease->has_ended || identity_at(clr, lease->address) != lease->identity;
	return !lease->has_ended;
}

bool code_has_lasted(struct clr *clr, const struct managed_code *code)
{
	struct lease *lease = code->lease;

	return !lease ||
	       (lease->checked_at >= clr->sample_time ? !lease->has_ended : renew(clr, lease));
}

static bool read_unwind_info(struct clr *clr, struct managed_code *code)
{
	const struct code_place *place = &code->place;
	uint8_t bytes[MAX_UNWIND_SIZE];

	if (!code_place_read(clr, place, place->unwind_info, bytes, UNWIND_HEADER_SIZE))
		return false;

	size_t size = dotnet_unwind_size(bytes);

	if (!code_place_read(clr, place, place->unwind_info, bytes, size))
		return false;
	code->unwind_info = (struct bytes){ .data = g_memdup2(bytes, size), .size = size };
	return true;
}

static void describe(struct clr *clr, struct managed_code *code, const struct clr_method *method)
{
	const struct code_place *place = &code->place;

	code->names = method_read_names(clr, method);
	if (place->kind == CODE_JITTED)
		code->tier = method_tier(clr, method, place->method_start,
					 dotnet_frame_is_unoptimised(code->unwind_info));
	if (method->module)
		code->source = module_find_source(method->module, method->row);
	if (code->source.file && place->debug_info)
		code->il_bounds = il_bounds_read(clr, place->debug_info);
}

/* Returns false if the code may have changed while it was read. */
static bool read_method(struct clr *clr, struct managed_code *code)
{
	const struct code_place *place = &code->place;
	struct clr_method method;

	code->tier = tier_find("dotnet", place->kind == CODE_JITTED ? "compiled" : "precompiled");
	if (!place->method || !method_read(clr, place->method, &method))
		return !place->may_be_freed && read_unwind_info(clr, code);
	if (place->may_be_freed)
		code->lease = find_lease(clr, identity_of(clr, place, &method), place->start);
	if (!read_unwind_info(clr, code))
		return false;
	describe(clr, code, &method);
	return !code->lease || (code->lease->identity && renew(clr, code->lease));
}

static size_t size_of(const struct managed_code *code)
{
	size_t texts = (code->names.shown ? strlen(code->names.shown) : 0) +
		       (code->source.file ? strlen(code->source.file) : 0);

	return 2 * (sizeof(*code) + texts) + code->unwind_info.size +
	       (code->source.points ? code->source.points->len * sizeof(struct sequence_point)
				    : 0) +
	       (code->il_bounds ? code->il_bounds->len * sizeof(struct il_bound) : 0);
}

static struct managed_code *find_lasting(const struct clr *clr, uint64_t address)
{
	GTreeNode *after = g_tree_upper_bound(clr->lasting_codes, &address);
	GTreeNode *node =
		after ? g_tree_node_previous(after) : g_tree_node_last(clr->lasting_codes);
	struct managed_code *code = node ? g_tree_node_value(node) : NULL;

	return code && address - code->place.start < code->place.size ? code : NULL;
}

static struct managed_code *unlisted_code(void)
{
	static struct managed_code code;

	code.tier = tier_find("dotnet", "stub");
	return &code;
}

struct managed_code *code_find(struct clr *clr, uint64_t address)
{
	struct managed_code *code = find_lasting(clr, address);
	struct code_place place;

	if (code || !code_map_find(clr, address, &place))
		return code;
	/* Another compiler's code may be asked about at every sample, and must take no memory. */
	if (place.kind == CODE_UNLISTED)
		return unlisted_code();
	code = g_new(struct managed_code, 1);
	*code = (struct managed_code){ .place = place, .tier = tier_find("dotnet", "stub") };
	if (place.size && (!read_method(clr, code) || process_is_out_of_reads(clr->process))) {
		code_free(code);
		return NULL;
	}
	if (place.size && !place.may_be_freed)
		g_tree_insert(clr->lasting_codes, &code->place.start, code);
	clr->cached_size += size_of(code);
	g_ptr_array_add(clr->codes, code);
	return code;
}

void code_free(struct managed_code *code)
{
	method_names_clear(&code->names);
	method_source_clear(&code->source);
	g_clear_pointer(&code->il_bounds, g_array_unref);
	g_free((void *)code->unwind_info.data);
	g_free(code);
}

uint32_t code_line_at(const struct managed_code *code, uint64_t address)
{
	const struct il_bound *bound =
		code->il_bounds ? last_in_array_at_or_below(code->il_bounds,
							    address - code->place.method_start)
				: NULL;

	if (!bound || bound->il_offset < 0)
		return 0;

	const struct sequence_point *point =
		last_in_array_at_or_below(code->source.points, (uint64_t)bound->il_offset);

	return point ? point->line : 0;
}
