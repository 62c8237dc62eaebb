/* V8, as Node embeds it. BPF notes each frame's function, and its name is read soon after. */
#include "resolve/names/jit_names.h"
#include "user/runtime/runtime.h"
#include "user/runtime/v8/allocations.h"
#include "user/runtime/v8/frame_names.h"
#include "user/runtime/v8/inspector/tracker.h"
#include "user/runtime/v8/processor.h"
#include "user/runtime/v8/workers.h"
#include "user/unwind/code_reader.h"

#define MAX_CACHED_SITES 262144

struct v8_file {
	struct v8_layout layout;
	uint64_t wasm_manager_slot;
	char why_unsupported[128];
};

static void *load(struct mapped_file *file)
{
	struct v8_file *loaded = g_new0(struct v8_file, 1);
	g_autofree char *problem = v8_layout_read(file->elf, &loaded->layout);

	loaded->wasm_manager_slot = problem ? 0 : wasm_find_manager_slot(file->elf);
	g_strlcpy(loaded->why_unsupported, problem ? problem : "", sizeof(loaded->why_unsupported));
	return loaded;
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	const struct v8_file *file = loaded;
	struct v8 *v8 = g_new0(struct v8, 1);

	v8->layout = file->layout;
	v8->why_unsupported = *file->why_unsupported ? g_strdup(file->why_unsupported) : NULL;
	v8->heap = (struct v8_heap){ .process = process,
				     .layout = &v8->layout,
				     .fixed_maps = &v8->fixed_maps };
	v8->functions = function_cache_new();
	code_cache_init(&v8->code, &v8->heap, v8->functions);
	builtin_cache_init(&v8->builtins);
	v8->dropped = g_ptr_array_new_with_free_func(g_free);
	v8->raw_names = g_string_chunk_new(KIB);
	v8->workers = workers_new();
	v8->stubs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	wasm_init(&v8->wasm, &v8->code, mapping->file, file->wasm_manager_slot);
	return v8;
}

static void detach(void *state)
{
	struct v8 *v8 = state;

	function_cache_free(v8->functions);
	code_cache_destroy(&v8->code);
	builtin_cache_destroy(&v8->builtins);
	site_table_clear(&v8->sites);
	g_ptr_array_unref(v8->dropped);
	g_string_chunk_free(v8->raw_names);
	g_hash_table_unref(v8->stubs);
	g_hash_table_unref(v8->workers);
	wasm_destroy(&v8->wasm);
	g_free(v8->why_unsupported);
	g_free(v8);
}

static void forget(void *state)
{
	struct v8 *v8 = state;

	site_table_clear(&v8->sites);
	g_string_chunk_clear(v8->raw_names);
	code_cache_clear(&v8->code);
	wasm_clear(&v8->wasm);
	builtin_cache_clear(&v8->builtins);
	function_cache_clear(v8->functions);
}

static void begin_sample(void *state, const struct snapshot *snapshot)
{
	struct v8 *v8 = state;

	v8->probed_index = 0;
	code_cache_begin_sample(&v8->code, snapshot->moment.time);
	g_ptr_array_set_size(v8->dropped, 0);
	if (function_cache_is_full(v8->functions) || code_cache_is_full(&v8->code) ||
	    wasm_is_full(&v8->wasm) || v8->sites.count >= MAX_CACHED_SITES)
		forget(v8);
}

static bool is_generated(struct v8 *v8, const struct frame *frame)
{
	return frame_file(frame) ? builtin_is_at(&v8->builtins, frame)
				 : frame->mapping->backing == BACKING_JIT;
}

static bool is_entering_sparkplug(struct v8 *v8, const struct frame *frame)
{
	uint64_t offset = frame->address % v8_conventions.alignment;
	struct v8_code code;

	if (offset > v8_conventions.sparkplug_frame_offset)
		return false;

	struct compiled_pc *site = site_table_find(&v8->sites, frame->address);

	if (site && site->known->code.tier->level != TIER_BASELINE &&
	    v8_is_still_there(v8, site, frame))
		return false;
	return code_starting_at(&v8->heap, frame->address - offset, &code) &&
	       code.tier->level == TIER_BASELINE;
}

/* Tells whether optimised code is past its prologue, and the frame pointer is its function's. */
static bool owns_frame(struct v8 *v8, const struct cursor *cursor, const struct frame *frame)
{
	const struct snapshot *snapshot = cursor->snapshot;
	struct js_function *function =
		v8_function_with_frame(v8, cursor, frame, snapshot->registers[CPU_FP]);
	struct known_code *known = function ? code_cache_find(&v8->code, frame) : NULL;

	return known && frame->address - known->code.start >= v8_conventions.prologue_size &&
	       function_is_same(code_function(&v8->code, known), function);
}

/* Most samples are in the body of a function, where no instruction has to be decoded. */
static bool is_in_body(struct v8 *v8, const struct cursor *cursor, const struct frame *frame)
{
	const struct v8_frame *probed =
		v8_probed_at(v8, cursor->snapshot, cursor->registers[CPU_FP]);

	if (!probed || !probed->address || !probed->script_id || !v8_has_built_frame(cursor))
		return false;

	struct known_code *known = code_cache_find(&v8->code, frame);

	if (!known)
		return false;
	if (known->code.tier->level == TIER_BASELINE)
		return frame->address - known->code.start >= v8_conventions.prologue_size;

	const struct js_function *function = code_function(&v8->code, known);

	return function && function->identity.script_id == probed->script_id &&
	       function->identity.literal_id == probed->literal_id;
}

/* The builtin that goes on with a deoptimised function calls C from that function's frame. */
static bool is_resuming(struct v8 *v8, const struct cursor *cursor, const struct frame *frame)
{
	uint64_t fp;

	return frame_file(frame) && !cursor->was_interrupted && cursor_get(cursor, CPU_FP, &fp) &&
	       fp && v8_probed_at(v8, cursor->snapshot, fp) &&
	       builtin_family_at(&v8->builtins, frame) == BUILTIN_BASELINE;
}

/* Its frame is of another form on some processors. A frame that has a function is not one. */
static bool is_regexp(struct v8 *v8, const struct cursor *cursor, const struct frame *frame)
{
	if (v8_conventions.regexp_frame_pointer == 2 * WORD_SIZE || frame_file(frame))
		return false;
	if (v8->why_unsupported)
		return frame->code && jit_name_tier(frame->code)->level == TIER_REGEXP;
	if (!cursor->was_interrupted &&
	    v8_probed_at(v8, cursor->snapshot, cursor->registers[CPU_FP]))
		return false;

	const struct known_code *known = code_cache_find(&v8->code, frame);

	return known && known->code.tier->level == TIER_REGEXP;
}

static enum step step_out(struct v8 *v8, struct unwinder *unwinder, struct cursor *cursor,
			  const struct frame *frame)
{
	bool is_compiled_leaf = cursor->was_interrupted && !frame_file(frame) &&
				!v8->why_unsupported &&
				cursor_sp(cursor) == cursor->snapshot->registers[CPU_SP];

	if (is_compiled_leaf && is_in_body(v8, cursor, frame))
		return cursor_follow_frame_pointer(cursor) ? STEP_CALLER : STEP_FAILED;
	if (is_compiled_leaf && is_entering_sparkplug(v8, frame))
		return cursor_step_frameless(cursor) ? STEP_CALLER : STEP_FAILED;

	enum step step = v8_leave_frame(unwinder_code_stepper(unwinder), cursor, frame,
					is_regexp(v8, cursor, frame));

	/* Reading the code fails in an endless loop when a stale return address lies at sp. */
	if (step == STEP_FAILED && is_compiled_leaf && owns_frame(v8, cursor, frame) &&
	    cursor_follow_frame_pointer(cursor))
		return STEP_CALLER;
	if (step == STEP_FAILED && is_resuming(v8, cursor, frame) &&
	    cursor_follow_frame_pointer(cursor))
		return STEP_CALLER;
	return step;
}

static bool step_in_wasm(struct v8 *v8, struct unwinder *unwinder, const struct cursor *callee,
			 struct cursor *cursor, struct frame *frame, enum step *step)
{
	const struct inline_chain *site;

	if (frame_file(frame) || !wasm_find_site(&v8->wasm, callee, frame, &site))
		return false;
	if (site)
		v8_give_site(frame, site);
	*cursor = *callee;
	*step = v8_leave_frame(unwinder_code_stepper(unwinder), cursor, frame, false);
	/* Reading the code finds its way out of an epilogue, but not always out of a large switch.
	 */
	if (*step == STEP_FAILED && site && site->code_start &&
	    v8_is_past_frame_setup(cursor, site->code_start) && cursor_follow_frame_pointer(cursor))
		*step = STEP_CALLER;
	return true;
}

/* The deoptimiser has taken a function's frame off the stack, and BPF has noted what it held. */
static bool step_in_deoptimizer(struct v8 *v8, struct unwinder *unwinder, struct cursor *cursor,
				struct frame *frame)
{
	const struct snapshot *snapshot = cursor->snapshot;
	uint64_t callee = cursor_sp(cursor) - 2 * WORD_SIZE;
	const struct v8_frame *fp = v8_probed_at(v8, snapshot, callee + V8_NOTE_CALLERS_FP);
	const struct v8_frame *pc =
		fp ? v8_probed_at(v8, snapshot, callee + V8_NOTE_CALLERS_PC) : NULL;
	uint64_t sp;

	if (!pc || !v8_sp_above_deoptimizer(cursor, &sp))
		return false;

	struct js_function *function =
		v8_function_in(v8, v8_probed_at(v8, snapshot, callee + V8_NOTE_DEOPTIMIZED));

	unwinder_add_frame(unwinder, frame);
	if (function)
		v8_give_site(frame, v8_site_in_tier(&function->compiled, function, "compiled"));
	else
		frame->source = FRAME_AMBIGUOUS;
	cursor->known_registers = 0;
	cursor_set(cursor, CPU_PC, arch_code_address(pc->shared));
	cursor_set(cursor, CPU_FP, fp->shared);
	cursor_set(cursor, CPU_SP, sp);
	return true;
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct v8 *v8 = state;
	struct cursor callee = *cursor;
	uint64_t fp = 0;

	if (!is_generated(v8, frame))
		return false;
	*step = STEP_CALLER;
	if (frame_file(frame) && step_in_deoptimizer(v8, unwinder, cursor, frame))
		return true;
	if (wasm_is_in_use(&v8->wasm) && step_in_wasm(v8, unwinder, &callee, cursor, frame, step))
		return true;
	*step = step_out(v8, unwinder, cursor, frame);
	/* The frame pointer is this code's own only if the step went through it. */
	if (!cursor_get(&callee, CPU_FP, &fp) ||
	    (*step == STEP_CALLER ? cursor->registers[CPU_FP] == fp : callee.was_interrupted) ||
	    v8_is_filling_frame(&callee, fp))
		fp = 0;
	if (frame_file(frame))
		v8_name_in_builtin(v8, &callee, frame, fp);
	else if (!v8->why_unsupported)
		v8_name_in_compiled_code(v8, &callee, cursor, frame, fp);
	/* A process that runs no WebAssembly is asked about it only for what has no other name. */
	if (frame->source != FRAME_RUNTIME && !wasm_is_in_use(&v8->wasm))
		step_in_wasm(v8, unwinder, &callee, cursor, frame, step);
	return true;
}

static enum cause end_sample(void *state, const struct snapshot *snapshot, GArray *frames,
			     enum cause truncation)
{
	if (!truncation)
		workers_examine(((struct v8 *)state)->workers, snapshot, frames);
	return truncation;
}

static const char *name_thread(void *state, const struct snapshot *snapshot,
			       const char *kernel_name G_GNUC_UNUSED)
{
	return workers_name(((struct v8 *)state)->workers, snapshot);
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
	.end_sample = end_sample,
	.name_thread = name_thread,
	.configure_probe = configure_probe,
	.probe = PROBE_V8,
	.probe_tells_of_new_code = true,
	.why_unreadable = why_unreadable,
	.allocations = &v8_allocations,
	.heap_tracker = &node_heap_tracker,
};
