/* V8, as Node embeds it. BPF notes each frame's function, and its name is read soon after. */
#include "resolve/names/jit_names.h"
#include "user/runtime/runtime.h"
#include "user/runtime/v8/allocations.h"
#include "user/runtime/v8/code.h"
#include "user/unwind/cfi.h"
#include "user/unwind/code_reader.h"

/* A frame's slots, below its frame pointer. */
#define CONTEXT_SLOT (1 * WORD_SIZE)
#define FUNCTION_SLOT (2 * WORD_SIZE)
#define BYTECODE_SLOT (4 * WORD_SIZE)
#define BYTECODE_OFFSET_SLOT (5 * WORD_SIZE)
#define MAX_UNPROBED_AGE SECOND
#define FUNCTION_DATA 8 /* in a SharedFunctionInfo */
#define MAX_CACHED_SITES 262144

extern const struct runtime v8_runtime;

struct compiled_pc {
	struct js_function *function;
	struct v8_code code;
	struct inline_chain *named;
	uint64_t checked_at;
};

struct v8_file {
	struct v8_layout layout;
	char why_unsupported[128];
};

struct v8 {
	struct v8_layout layout;
	char *why_unsupported; /* or NULL */
	struct v8_heap heap;
	struct function_cache *functions;
	struct maglev_cache *maglev;
	GHashTable *sites;  /* compiled_pcs by address */
	GPtrArray *dropped; /* sites that the current sample may still point to */
	GStringChunk *raw_names;
	struct inline_chain *regexp;
	uint64_t sample_time;
};

static void free_site(void *site)
{
	g_free(((struct compiled_pc *)site)->named);
	g_free(site);
}

static void *load(struct mapped_file *file)
{
	struct v8_file *loaded = g_new0(struct v8_file, 1);
	g_autofree char *problem = v8_layout_read(file->elf, &loaded->layout);

	g_strlcpy(loaded->why_unsupported, problem ? problem : "", sizeof(loaded->why_unsupported));
	return loaded;
}

static void *attach(struct process *process, const struct mapping *mapping G_GNUC_UNUSED,
		    const void *loaded)
{
	const struct v8_file *file = loaded;
	struct v8 *v8 = g_new0(struct v8, 1);

	v8->layout = file->layout;
	v8->why_unsupported = *file->why_unsupported ? g_strdup(file->why_unsupported) : NULL;
	v8->heap = (struct v8_heap){ .process = process, .layout = &v8->layout };
	v8->functions = function_cache_new();
	v8->maglev = maglev_cache_new();
	v8->sites = g_hash_table_new_full(NULL, NULL, NULL, free_site);
	v8->dropped = g_ptr_array_new_with_free_func(free_site);
	v8->raw_names = g_string_chunk_new(KIB);
	v8->regexp = inline_chain_new(tier_find("v8", "regexp"), 0, 1);
	v8->regexp->functions[0].name = "RegExp";
	return v8;
}

static void detach(void *state)
{
	struct v8 *v8 = state;

	function_cache_free(v8->functions);
	maglev_cache_free(v8->maglev);
	g_hash_table_unref(v8->sites);
	g_ptr_array_unref(v8->dropped);
	g_string_chunk_free(v8->raw_names);
	g_free(v8->regexp);
	g_free(v8->why_unsupported);
	g_free(v8);
}

static void forget(void *state)
{
	struct v8 *v8 = state;

	g_hash_table_remove_all(v8->sites);
	g_string_chunk_clear(v8->raw_names);
	function_cache_clear(v8->functions);
}

static void begin_sample(void *state, const struct snapshot *snapshot)
{
	struct v8 *v8 = state;

	v8->sample_time = snapshot->moment.time;
	g_ptr_array_set_size(v8->dropped, 0);
	if (function_cache_is_full(v8->functions) ||
	    g_hash_table_size(v8->sites) >= MAX_CACHED_SITES)
		forget(v8);
}

static const struct v8_frame *probed_at(const struct snapshot *snapshot, uint64_t address)
{
	const struct v8_frame *below = last_at_or_below(
		snapshot->probed[PROBE_V8].data, snapshot->probed[PROBE_V8].size / sizeof(*below),
		sizeof(*below), address);

	return below && below->address == address ? below : NULL;
}

static struct js_function *function_in(struct v8 *v8, const struct v8_frame *probed)
{
	if (!probed || !probed->script_id)
		return NULL;
	return function_find(v8->functions, &v8->heap,
			     (struct function_identity){ .script_id = probed->script_id,
							 .literal_id = probed->literal_id },
			     probed->shared);
}

static struct inline_chain *plain_site(const struct js_function *function, const struct tier *tier,
				       uint64_t address)
{
	struct inline_chain *site = inline_chain_new(tier, address, 1);

	site->functions[0] = function_at(function, -1);
	return site;
}

static const struct inline_chain *site_in_tier(struct inline_chain **site,
					       const struct js_function *function, const char *tier)
{
	return *site ? *site : (*site = plain_site(function, tier_find("v8", tier), 0));
}

/* Code that could not be read may have been running anything that was inlined into it. */
static const struct inline_chain *inexact_site(struct js_function *function)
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

static bool is_still_there(struct v8 *v8, struct compiled_pc *site, const struct frame *frame)
{
	struct v8_code code;

	if (site->checked_at >= v8->sample_time)
		return true;

	uint64_t now = clock_now(CLOCK_MONOTONIC);

	/* Code that has been moved or freed since, or whose process has gone, is still what ran. */
	if ((code_starting_at(&v8->heap, site->code.start, &code) ||
	     code_holding(&v8->heap, frame->mapping, frame->address, &code)) &&
	    !is_same_code(&code, &site->code))
		return false;
	site->checked_at = now;
	return true;
}

static struct inline_chain *describe_code(struct v8 *v8, const struct v8_code *code,
					  const struct js_function *function,
					  const struct frame *frame)
{
	/* With --interpreted-frames-native-stack, each function has a copy of a builtin. */
	if (code->tier->level == TIER_STUB)
		return plain_site(function, tier_find("v8", "interpreter"), frame->address);
	if (code->tier->level < TIER_MIDDLE)
		return plain_site(function, code->tier, frame->address);
	if (!function_is_same(code_function(v8->functions, &v8->heap, code), function))
		return NULL;
	return code_site(v8->functions, v8->maglev, &v8->heap, code, function, frame->address);
}

static const struct inline_chain *compiled_site(struct v8 *v8, struct js_function *function,
						const struct frame *frame)
{
	void *key = GSIZE_TO_POINTER(frame->address);
	struct compiled_pc *cached = g_hash_table_lookup(v8->sites, key);

	if (cached && cached->function == function && is_still_there(v8, cached, frame))
		return cached->named;

	struct compiled_pc site = { .function = function,
				    .checked_at = clock_now(CLOCK_MONOTONIC) };

	if (!code_holding(&v8->heap, frame->mapping, frame->address, &site.code) ||
	    !(site.named = describe_code(v8, &site.code, function, frame)))
		return NULL;
	site.named->code_start = site.code.start;
	site.named->code_size = site.code.size;
	if (frame->code && !frame->may_change)
		site.named->functions[site.named->depth - 1].raw_name =
			g_string_chunk_insert_const(v8->raw_names, frame->code->name);
	if (g_hash_table_steal(v8->sites, key))
		g_ptr_array_add(v8->dropped, cached);
	g_hash_table_insert(v8->sites, key, g_memdup2(&site, sizeof(site)));
	return site.named;
}

/* Before its frame is built, and after it is gone, only a register or the code itself can tell. */
static struct js_function *function_without_frame(struct v8 *v8, const struct cursor *cursor,
						  const struct frame *frame)
{
	const struct snapshot *snapshot = cursor->snapshot;
	struct v8_code code;

	if (!code_holding(&v8->heap, frame->mapping, frame->address, &code))
		return NULL;
	if (frame->address - code.start < v8_prologue_size && snapshot->probed[PROBE_V8].size &&
	    (cursor->was_interrupted || code.tier->level == TIER_BASELINE))
		return function_in(v8, probed_at(snapshot, 0));
	if (!cursor->was_interrupted || !code_is_as_sampled(cursor))
		return NULL;
	return code_function(v8->functions, &v8->heap, &code);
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

/* Once a function has Sparkplug code, its bytecode is where optimised code has other data. */
static bool has_bytecode(const struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	uint64_t data = heap_word(heap, shared, FUNCTION_DATA);

	if (heap_type(heap, data) == heap->layout->code_type)
		data = heap_word(heap, data, heap->layout->code_deoptimization_data);
	return is_heap_object(data) && data == bytecode;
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
	struct v8_code code;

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
	else if (is_function && !frame_file(frame) &&
		 code_holding(&v8->heap, frame->mapping, frame->address, &code) &&
		 function_identify(&v8->heap, shared, &identity))
		function = code_function(v8->functions, &v8->heap, &code);
	if (!function || memcmp(&function->identity, &identity, sizeof(identity)) != 0)
		return NULL;
	return *function_at(function, -1).file ? function : NULL;
}

static struct js_function *function_with_frame(struct v8 *v8, const struct cursor *cursor,
					       const struct frame *frame, uint64_t fp)
{
	if (!fp)
		return NULL;
	if (!cursor->snapshot->probed[PROBE_V8].size)
		return unprobed_function(v8, cursor, frame, fp);
	return function_in(v8, probed_at(cursor->snapshot, fp));
}

static void give_site(struct frame *frame, const struct inline_chain *site)
{
	frame->source = FRAME_RUNTIME;
	frame->site = site;
	frame->may_change = false;
}

/* A builtin may be entering or leaving Sparkplug code, or using any function's frame. */
static const struct inline_chain *site_in_builtin(struct js_function *function,
						  const struct cursor *cursor,
						  const struct frame *frame, uint64_t fp)
{
	bool is_interpreted = looks_interpreted(cursor, fp);
	struct native_symbol symbol = { 0 };

	if (cursor->was_interrupted || !is_interpreted)
		native_names_find(frame_file(frame)->names, frame->file_address, &symbol);

	g_autofree char *name = symbol.name;

	if (name && g_str_has_prefix(name, "Builtins_Baseline"))
		return site_in_tier(&function->baseline, function, "sparkplug");
	if (is_interpreted || (name && g_str_has_prefix(name, "Builtins_Interpreter")))
		return site_in_tier(&function->interpreted, function, "interpreter");
	return site_in_tier(&function->compiled, function, "compiled");
}

static void name_in_builtin(struct v8 *v8, const struct cursor *cursor, struct frame *frame,
			    uint64_t fp)
{
	const struct v8_frame *probed = fp ? probed_at(cursor->snapshot, fp) : NULL;
	struct js_function *function = function_with_frame(v8, cursor, frame, fp);

	if (function)
		give_site(frame, site_in_builtin(function, cursor, frame, fp));
	else if (probed ? probed->script_id : looks_interpreted(cursor, fp))
		frame->source = probed ? FRAME_AMBIGUOUS : FRAME_UNNAMED;
}

/* A regular expression's frame says so, but only once that is built. */
static bool is_regexp(struct v8 *v8, const struct cursor *cursor, const struct frame *frame,
		      uint64_t fp)
{
	uint64_t marker = slot_of(cursor, fp, CONTEXT_SLOT);
	struct v8_code code;

	if (marker)
		return marker == v8->layout.regexp_frame_marker;
	return cursor->was_interrupted &&
	       code_holding(&v8->heap, frame->mapping, frame->address, &code) &&
	       code.tier->level == TIER_REGEXP && code_is_as_sampled(cursor);
}

/* A table leaves out what an optimiser has inlined, a sourceURL, and the end of a long name. */
static bool is_described_by_table(const struct frame *frame)
{
	const struct jit_name *name = jit_name_of(frame->code);

	return name->tier->level < TIER_INTERPRETER ||
	       (name->tier->level < TIER_MIDDLE && name->file && *name->file);
}

static void name_in_compiled_code(struct v8 *v8, const struct cursor *cursor, struct frame *frame,
				  uint64_t fp)
{
	const struct v8_frame *probed = fp ? probed_at(cursor->snapshot, fp) : NULL;
	bool is_listed = frame->code && !frame->may_change;

	if (is_listed && is_described_by_table(frame))
		return;

	bool is_unbuilt = !fp || fp - FUNCTION_SLOT < cursor->snapshot->registers[CPU_SP];
	struct js_function *function = is_unbuilt ? function_without_frame(v8, cursor, frame)
						  : function_with_frame(v8, cursor, frame, fp);
	const struct inline_chain *site = function ? compiled_site(v8, function, frame) : NULL;

	if (site)
		give_site(frame, site);
	else if (function && cursor->was_interrupted &&
		 (!is_listed || jit_name_tier(frame->code)->level >= TIER_MIDDLE))
		give_site(frame, inexact_site(function));
	else if (function && !is_listed)
		give_site(frame, site_in_tier(&function->compiled, function, "compiled"));
	else if (!function && !probed && is_regexp(v8, cursor, frame, fp))
		give_site(frame, v8->regexp);
	else if (probed && !frame->code)
		frame->source = FRAME_AMBIGUOUS;
}

/* The builtins are generated code too, embedded in the engine's file with no unwind information. */
static bool is_generated(const struct frame *frame)
{
	struct mapped_file *file = frame_file(frame);

	if (!file)
		return frame->mapping->backing == BACKING_JIT;
	return frame_is_in_runtime(frame, &v8_runtime) &&
	       !cfi_rule_in_file(file, frame->file_address);
}

static bool is_entering_sparkplug(struct v8 *v8, const struct frame *frame)
{
	uint64_t offset = frame->address % CODE_ALIGNMENT;
	struct v8_code code;

	if (offset > v8_sparkplug_call_offset)
		return false;

	struct compiled_pc *known =
		g_hash_table_lookup(v8->sites, GSIZE_TO_POINTER(frame->address));

	if (known && known->code.tier->level != TIER_BASELINE && is_still_there(v8, known, frame))
		return false;
	return code_starting_at(&v8->heap, frame->address - offset, &code) &&
	       code.tier->level == TIER_BASELINE;
}

/* Tells whether optimised code is past its prologue, and the frame pointer is its function's. */
static bool owns_frame(struct v8 *v8, const struct cursor *cursor, const struct frame *frame)
{
	const struct snapshot *snapshot = cursor->snapshot;
	struct js_function *function =
		function_with_frame(v8, cursor, frame, snapshot->registers[CPU_FP]);
	struct v8_code code;

	return function && code_holding(&v8->heap, frame->mapping, frame->address, &code) &&
	       frame->address - code.start >= v8_prologue_size &&
	       function_is_same(code_function(v8->functions, &v8->heap, &code), function);
}

static enum step step_out(struct v8 *v8, struct unwinder *unwinder, struct cursor *cursor,
			  const struct frame *frame)
{
	bool is_compiled_leaf = cursor->was_interrupted && !frame_file(frame) &&
				!v8->why_unsupported &&
				cursor_sp(cursor) == cursor->snapshot->registers[CPU_SP];

	if (is_compiled_leaf && is_entering_sparkplug(v8, frame))
		return cursor_step_frameless(cursor) ? STEP_CALLER : STEP_FAILED;

	enum step step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);

	/* Reading the code fails in an endless loop when a stale return address lies at sp. */
	if (step == STEP_FAILED && is_compiled_leaf && owns_frame(v8, cursor, frame) &&
	    cursor_follow_frame_pointer(cursor))
		return STEP_CALLER;
	return step;
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct v8 *v8 = state;
	struct cursor callee = *cursor;
	uint64_t fp = 0;

	if (!is_generated(frame))
		return false;
	*step = step_out(v8, unwinder, cursor, frame);
	/* The frame pointer is this code's own only if the step went through it. */
	if (!cursor_get(&callee, CPU_FP, &fp) ||
	    (*step == STEP_CALLER ? cursor->registers[CPU_FP] == fp : callee.was_interrupted))
		fp = 0;
	if (frame_file(frame))
		name_in_builtin(v8, &callee, frame, fp);
	else if (!v8->why_unsupported)
		name_in_compiled_code(v8, &callee, frame, fp);
	return true;
}

static bool configure_probe(void *state, struct process *process G_GNUC_UNUSED,
			    struct probe_config *config)
{
	const struct v8 *v8 = state;

	memcpy(config, &v8->layout.probe, sizeof(v8->layout.probe));
	return !v8->why_unsupported;
}

static const char *why_unreadable(void *state)
{
	return ((const struct v8 *)state)->why_unsupported;
}

static char *name_class(void *state, struct bytes class)
{
	struct v8 *v8 = state;

	return class.size ? v8_name_class(&v8->heap, *(const struct v8_class *)class.data) : NULL;
}

const struct runtime v8_runtime = {
	.name = "v8",
	.marker = "v8dbg_SmiTag",
	.naming_switch = "start Node with --perf-basic-prof --interpreted-frames-native-stack",
	.load = load,
	.attach = attach,
	.detach = detach,
	.forget = forget,
	.begin_sample = begin_sample,
	.step = step_frame,
	.configure_probe = configure_probe,
	.probe = PROBE_V8,
	.probe_tells_of_new_code = true,
	.why_unreadable = why_unreadable,
	.uprobes = v8_uprobes,
	.name_class = name_class,
};
