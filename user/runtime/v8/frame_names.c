#include "user/runtime/v8/frame_names.h"

#include "resolve/names/jit_names.h"
#include "user/runtime/v8/bytecode.h"
#include "user/runtime/v8/processor.h"
#include "user/runtime/v8/regexps.h"
#include "user/unwind/code_reader.h"

/* A frame's slots, below its frame pointer. */
#define CONTEXT_SLOT (1 * WORD_SIZE)
#define FUNCTION_SLOT (2 * WORD_SIZE)
#define BYTECODE_SLOT (4 * WORD_SIZE)
#define BYTECODE_OFFSET_SLOT (5 * WORD_SIZE)
#define MAX_UNPROBED_AGE SECOND

/* Frames are asked for in the order of their addresses, so the search goes on from the last. */
const struct v8_frame *v8_probed_at(struct v8 *v8, const struct snapshot *snapshot,
				    uint64_t address)
{
	const struct v8_frame *frames = snapshot->probed[PROBE_V8].data;
	size_t count = snapshot->probed[PROBE_V8].size / sizeof(*frames);
	size_t i = v8->probed_index;

	if (i >= count || frames[i].address > address)
		i = 0;
	while (i + 1 < count && frames[i + 1].address <= address)
		i++;
	v8->probed_index = i;
	return count && frames[i].address == address ? &frames[i] : NULL;
}

static struct function_identity identity_in(const struct v8_frame *probed)
{
	return (struct function_identity){ .script_id = probed->script_id,
					   .literal_id = probed->literal_id };
}

struct js_function *v8_function_in(struct v8 *v8, const struct v8_frame *probed)
{
	if (!probed || !probed->script_id)
		return NULL;
	return function_find(v8->functions, &v8->heap, identity_in(probed), probed->shared);
}

static struct inline_chain *plain_site(const struct js_function *function, const struct tier *tier,
				       uint64_t address)
{
	struct inline_chain *site = inline_chain_new(tier, address, 1);

	site->functions[0] = function_at(function, -1);
	return site;
}

const struct inline_chain *v8_site_in_tier(struct inline_chain **site,
					   const struct js_function *function, const char *tier)
{
	return *site ? *site : (*site = plain_site(function, tier_find("v8", tier), 0));
}

/* Code that could not be read may have been running anything that was inlined into it. */
const struct inline_chain *v8_inexact_site(struct js_function *function)
{
	if (!function->inexact) {
		function->inexact = inline_chain_new(tier_find("v8", "compiled"), 0, 2);
		function->inexact->functions[0] = (struct source_function){ .name = INLINED_NAME };
		function->inexact->functions[1] = function_at(function, -1);
	}
	return function->inexact;
}

static bool is_same_code(const struct v8_code *first, const struct v8_code *second)
{
	return first->start == second->start && first->size == second->size &&
	       first->tier == second->tier;
}

bool v8_is_still_there(struct v8 *v8, struct compiled_pc *site, const struct frame *frame)
{
	const struct v8_code *old = &site->known->code;
	struct v8_code code;

	if (code_cache_confirm(&v8->code, site->known) ||
	    MAX(site->checked_at, site->known->checked_at) >= v8->code.sample_time)
		return true;
	/* Code that has been moved or freed since, or whose process has gone, is still what ran. */
	if (code_starting_at(&v8->heap, old->start, &code) ||
	    code_holding(&v8->heap, frame->mapping, frame->address, &code)) {
		if (!is_same_code(&code, old))
			return false;

		struct known_code *known = code_cache_find(&v8->code, frame);

		site->known = known && is_same_code(&known->code, old) ? known : site->known;
	}
	site->checked_at = v8->code.now;
	return true;
}

static const struct inline_chain *cached_site(struct v8 *v8, struct function_identity identity,
					      uint64_t shared, const struct frame *frame)
{
	struct compiled_pc *site = site_table_find(&v8->sites, frame->address);

	return site && site->shared == shared &&
			       !memcmp(&site->identity, &identity, sizeof(identity)) &&
			       v8_is_still_there(v8, site, frame)
		       ? site->named
		       : NULL;
}

static struct inline_chain *describe_code(struct v8 *v8, struct known_code *known,
					  const struct js_function *function,
					  const struct frame *frame)
{
	const struct tier *tier = known->code.tier;

	/* With --interpreted-frames-native-stack, each function has a copy of a builtin. */
	if (tier->level == TIER_STUB)
		return plain_site(function, tier_find("v8", "interpreter"), frame->address);
	if (tier->level < TIER_MIDDLE)
		return plain_site(function, tier, frame->address);
	if (!function_is_same(code_function(&v8->code, known), function))
		return NULL;
	return code_site(&v8->code, known, function, frame->address);
}

static const struct inline_chain *compiled_site(struct v8 *v8, const struct js_function *function,
						const struct frame *frame)
{
	const struct inline_chain *cached =
		cached_site(v8, function->identity, function->shared, frame);

	if (cached)
		return cached;

	struct compiled_pc site = { .address = frame->address,
				    .identity = function->identity,
				    .shared = function->shared,
				    .known = code_cache_find(&v8->code, frame) };

	if (!site.known || !(site.named = describe_code(v8, site.known, function, frame)))
		return NULL;
	site.named->code_start = site.known->code.start;
	site.named->code_size = site.known->code.size;
	if (frame->code && !frame->may_change && !function_has_source_map(function))
		site.named->functions[site.named->depth - 1].raw_name =
			g_string_chunk_insert_const(v8->raw_names, frame->code->name);
	g_ptr_array_add(v8->dropped, site_table_put(&v8->sites, &site));
	return site.named;
}

/* Before its frame is built, and after it is gone, only a register or the code itself can tell. */
static struct js_function *function_without_frame(struct v8 *v8, const struct cursor *cursor,
						  const struct frame *frame)
{
	const struct snapshot *snapshot = cursor->snapshot;
	struct known_code *known = code_cache_find(&v8->code, frame);

	if (!known)
		return NULL;
	if (frame->address - known->code.start < v8_conventions.prologue_size &&
	    snapshot->probed[PROBE_V8].size &&
	    (cursor->was_interrupted || known->code.tier->level == TIER_BASELINE))
		return v8_function_in(v8, v8_probed_at(v8, snapshot, 0));
	if (!cursor->was_interrupted || !code_is_as_sampled(cursor))
		return NULL;
	return code_function(&v8->code, known);
}

static uint64_t slot_of(const struct cursor *cursor, uint64_t fp, uint64_t slot)
{
	uint64_t value;

	return fp && fp - slot >= cursor->snapshot->registers[CPU_SP] &&
			       cursor_read(cursor, fp - slot, &value)
		       ? value
		       : 0;
}

static bool looks_interpreted(const struct cursor *cursor, uint64_t fp)
{
	uint64_t offset = slot_of(cursor, fp, BYTECODE_OFFSET_SLOT);

	return is_heap_object(slot_of(cursor, fp, CONTEXT_SLOT)) &&
	       is_heap_object(slot_of(cursor, fp, FUNCTION_SLOT)) &&
	       is_heap_object(slot_of(cursor, fp, BYTECODE_SLOT)) && offset && !(uint32_t)offset;
}

static bool has_bytecode(const struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	return is_heap_object(bytecode) && function_bytecode(heap, shared) == bytecode;
}

/*
 * A process's first samples are taken before BPF knows that it is V8. The function in the frame
 * may have moved since, so it counts only if the frame's bytecode or code is that function's too.
 * Code from eval is left out, as it can come and go at the same addresses.
 */
static struct js_function *unprobed_function(struct v8 *v8, const struct cursor *cursor,
					     const struct frame *frame, uint64_t fp)
{
	const struct snapshot *snapshot = cursor->snapshot;
	const struct v8_probe *layout = &v8->layout.probe;
	uint64_t object = slot_of(cursor, fp, FUNCTION_SLOT);
	struct function_identity identity;
	struct known_code *known;

	if (v8->why_unsupported || !is_heap_object(slot_of(cursor, fp, CONTEXT_SLOT)) ||
	    clock_now(CLOCK_MONOTONIC) - snapshot->moment.time > MAX_UNPROBED_AGE)
		return NULL;

	bool is_function = is_function_type(&v8->layout, heap_type(&v8->heap, object));
	uint64_t shared = heap_word(&v8->heap, object, layout->function_shared);
	struct js_function *function = NULL;

	if (is_function && has_bytecode(&v8->heap, shared, slot_of(cursor, fp, BYTECODE_SLOT)))
		function = function_identify(&v8->heap, shared, &identity)
				   ? function_find(v8->functions, &v8->heap, identity, shared)
				   : NULL;
	else if (is_function && !frame_file(frame) && (known = code_cache_find(&v8->code, frame)) &&
		 function_identify(&v8->heap, shared, &identity))
		function = code_function(&v8->code, known);
	if (!function || memcmp(&function->identity, &identity, sizeof(identity)) != 0)
		return NULL;
	return *function_at(function, -1).file ? function : NULL;
}

struct js_function *v8_function_with_frame(struct v8 *v8, const struct cursor *cursor,
					   const struct frame *frame, uint64_t fp)
{
	if (!fp)
		return NULL;
	if (!cursor->snapshot->probed[PROBE_V8].size)
		return unprobed_function(v8, cursor, frame, fp);
	return v8_function_in(v8, v8_probed_at(v8, cursor->snapshot, fp));
}

void v8_give_site(struct frame *frame, const struct inline_chain *site)
{
	frame->source = FRAME_RUNTIME;
	frame->site = site;
	frame->may_change = false;
}

/* A builtin may be entering or leaving Sparkplug code, or using any function's frame. */
static const struct inline_chain *site_in_builtin(struct v8 *v8, struct js_function *function,
						  const struct cursor *cursor,
						  const struct frame *frame, uint64_t fp)
{
	bool is_interpreted = looks_interpreted(cursor, fp);
	enum builtin_family family = cursor->was_interrupted || !is_interpreted
					     ? builtin_family_at(&v8->builtins, frame)
					     : BUILTIN_OTHER;

	if (family == BUILTIN_BASELINE)
		return v8_site_in_tier(&function->baseline, function, "sparkplug");
	if (is_interpreted || family == BUILTIN_INTERPRETER)
		return v8_site_in_tier(&function->interpreted, function, "interpreter");
	return v8_site_in_tier(&function->compiled, function, "compiled");
}

void v8_name_in_builtin(struct v8 *v8, const struct cursor *cursor, struct frame *frame,
			uint64_t fp)
{
	const struct v8_frame *probed = fp ? v8_probed_at(v8, cursor->snapshot, fp) : NULL;
	struct js_function *function = v8_function_with_frame(v8, cursor, frame, fp);

	if (function)
		v8_give_site(frame, site_in_builtin(v8, function, cursor, frame, fp));
	else if (probed ? probed->script_id &&
				  builtin_family_at(&v8->builtins, frame) != BUILTIN_WASM_ENTRY
			: looks_interpreted(cursor, fp))
		frame->source = probed ? FRAME_AMBIGUOUS : FRAME_UNNAMED;
}

static const struct inline_chain *stub_site(struct v8 *v8, const char *name, const char *tier)
{
	struct inline_chain *site = g_hash_table_lookup(v8->stubs, name);

	if (!site) {
		site = inline_chain_new(tier_find("v8", tier), 0, 1);
		site->functions[0].name = name;
		g_hash_table_insert(v8->stubs, (char *)name, site);
	}
	return site;
}

/* The caller's cursor tells where the argument is even before the frame is built. */
static const struct inline_chain *pattern_site(struct v8 *v8, struct known_code *known,
					       const struct cursor *caller)
{
	uint64_t sp = cursor_sp(caller);
	const struct v8_frame *note = v8_probed_at(
		v8, caller->snapshot, sp - v8_conventions.regexp_frame_pointer + V8_NOTE_REGEXP);
	uint64_t argument = 0;

	cursor_read(caller, sp + v8_conventions.regexp_argument, &argument);
	return regexp_site(&v8->code, known,
			   note ? note->shared : regexp_data(&v8->heap, argument));
}

/* Returns NULL unless it is a regular expression or a wrapper, which have no function. */
static const struct inline_chain *other_site(struct v8 *v8, const struct cursor *cursor,
					     const struct cursor *caller, const struct frame *frame,
					     uint64_t fp)
{
	uint64_t marker = slot_of(cursor, fp, CONTEXT_SLOT);
	struct known_code *known = code_cache_find(&v8->code, frame);
	bool is_regexp = known && known->code.tier->level == TIER_REGEXP;
	const struct inline_chain *site = is_regexp ? pattern_site(v8, known, caller) : NULL;

	if (site)
		return site;
	if (marker && marker == v8->layout.regexp_frame_marker)
		return stub_site(v8, "RegExp", "regexp");
	if (marker && marker == v8->layout.wasm_to_js_marker)
		return stub_site(v8, "wasm-to-js", "builtin");
	if (!known || (cursor->was_interrupted && !code_is_as_sampled(cursor)))
		return NULL;
	if (known->code.wrapper)
		return stub_site(v8, known->code.wrapper, "builtin");
	return is_regexp && !is_heap_object(slot_of(cursor, fp, FUNCTION_SLOT))
		       ? stub_site(v8, "RegExp", "regexp")
		       : NULL;
}

static bool is_frame_unbuilt(const struct cursor *cursor, uint64_t fp)
{
	return !fp || fp - FUNCTION_SLOT < cursor->snapshot->registers[CPU_SP];
}

static struct js_function *function_of_code(struct v8 *v8, const struct cursor *cursor,
					    const struct frame *frame, uint64_t fp)
{
	return is_frame_unbuilt(cursor, fp) ? function_without_frame(v8, cursor, frame)
					    : v8_function_with_frame(v8, cursor, frame, fp);
}

/* A table leaves out what was inlined, a sourceURL, a source map, and the end of a long name. */
static bool is_described_by_table(struct v8 *v8, const struct cursor *cursor,
				  const struct frame *frame, uint64_t fp)
{
	const struct jit_name *name = jit_name_of(frame->code);

	if (name->tier->level < TIER_INTERPRETER)
		return true;
	return name->tier->level < TIER_MIDDLE && name->file && *name->file &&
	       !function_has_source_map(function_of_code(v8, cursor, frame, fp));
}

void v8_name_in_compiled_code(struct v8 *v8, const struct cursor *cursor,
			      const struct cursor *caller, struct frame *frame, uint64_t fp)
{
	const struct v8_frame *probed = fp ? v8_probed_at(v8, cursor->snapshot, fp) : NULL;
	bool is_listed = frame->code && !frame->may_change;

	if (is_listed && is_described_by_table(v8, cursor, frame, fp))
		return;

	const struct inline_chain *site =
		probed && !is_frame_unbuilt(cursor, fp)
			? cached_site(v8, identity_in(probed), probed->shared, frame)
			: NULL;

	if (site) {
		v8_give_site(frame, site);
		return;
	}

	struct js_function *function = function_of_code(v8, cursor, frame, fp);

	site = function ? compiled_site(v8, function, frame)
			: other_site(v8, cursor, caller, frame, fp);
	if (site)
		v8_give_site(frame, site);
	else if (function && cursor->was_interrupted &&
		 (!is_listed || jit_name_tier(frame->code)->level >= TIER_MIDDLE))
		v8_give_site(frame, v8_inexact_site(function));
	else if (function && !is_listed)
		v8_give_site(frame, v8_site_in_tier(&function->compiled, function, "compiled"));
	else if (probed && !frame->code)
		frame->source = FRAME_AMBIGUOUS;
}
