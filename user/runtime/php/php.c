/*
 * PHP's frames are copied at the sample, and take the places of its loop's native frames. Its
 * compiled code is jumped to from the loop, and runs in the loop's frame.
 */
#include "resolve/names/jit_names.h"
#include "user/runtime/php/build.h"
#include "user/runtime/php/processor.h"
#include "user/runtime/php/reads.h"
#include "user/runtime/php/stack.h"
#include "user/runtime/runtime.h"
#include "user/unwind/cfi.h"

struct php {
	struct php_build build;
	struct process *process;
	struct mapped_file *file; /* which the runtime_set keeps open */
	uint64_t load_bias;
	struct function_table *functions;
	struct opcache *opcache;
	uint64_t searched_at; /* for the opcache */
	bool has_jit;
	uint64_t mappings_version; /* for which that was found */

	/* These are of the current sample. */
	bool has_copies;
	GArray *loops;
};

static void *load(struct mapped_file *file)
{
	struct php_build build = php_examine(file);

	return g_memdup2(&build, sizeof(build));
}

static void find_opcache(struct php *php)
{
	php->searched_at = clock_now(CLOCK_MONOTONIC);
	php->opcache = opcache_find(php->process);
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	struct php *php = g_new(struct php, 1);

	*php = (struct php){ .build = *(const struct php_build *)loaded,
			     .process = process,
			     .file = mapping->file,
			     .load_bias = mapping_load_bias(mapping),
			     .functions = function_table_new(),
			     .loops = g_array_new(FALSE, FALSE, sizeof(struct php_loop)) };
	if (php->build.layout)
		find_opcache(php);
	return php;
}

static void detach(void *state)
{
	struct php *php = state;

	function_table_free(php->functions);
	opcache_unref(php->opcache);
	g_array_unref(php->loops);
	g_free(php);
}

static void forget(void *state)
{
	struct php *php = state;

	function_table_clear(php->functions);
	if (php->opcache)
		opcache_forget(php->opcache);
}

static const char *why_unreadable(void *state)
{
	const struct php *php = state;

	return php->build.layout ? NULL : php->build.refusal;
}

static void plan_reads(void *state, struct plan_builder *plan)
{
	const struct php *php = state;

	if (php->build.layout)
		php_plan_reads(plan, php->build.layout, php->load_bias + php->build.globals,
			       php->opcache);
}

static void begin_sample(void *state, const struct snapshot *snapshot)
{
	struct php *php = state;

	php->has_copies = php->build.layout && snapshot->probed[PROBE_PLAN].size;
	g_array_set_size(php->loops, 0);
	function_table_trim(php->functions);
	if (php->opcache)
		opcache_advance(php->opcache);
}

static bool is_in(const struct php *php, const struct function_parts *function,
		  const struct frame *frame)
{
	return frame_file(frame) == php->file &&
	       function_parts_contain(function, frame->file_address);
}

/* PCRE's compiled code is not in shared memory. */
static bool holds_compiled_code(const struct mapping *mapping)
{
	return mapping->backing == BACKING_JIT && mapping->shared;
}

/* Only a perf map tells which of the two compilers has made the code. */
static const struct tier *jit_tier_of(const struct frame *frame)
{
	const struct tier *listed = frame->code ? jit_name_tier(frame->code) : NULL;

	return listed && listed->level == TIER_OPTIMIZED && !strcmp(listed->runtime, PHP_NAME)
		       ? listed
		       : tier_find(PHP_NAME, "jit");
}

static void note_loop(struct php *php, struct cursor *cursor, const struct frame *frame,
		      const struct tier *jit_tier)
{
	struct php_loop loop = { .sp = cursor_sp(cursor),
				 .address = frame->address,
				 .jit_tier = jit_tier };

	cursor_get(cursor, php_frame_register, &loop.frame);
	cursor_get(cursor, php_opline_register, &loop.opline);
	g_array_append_val(php->loops, loop);
	/* The loop saves its caller's values where no unwind information tells of it. */
	cursor->known_registers &=
		~(REGISTER_BIT(php_frame_register) | REGISTER_BIT(php_opline_register));
}

static bool step_from_compiled_code(struct php *php, struct unwinder *unwinder,
				    struct cursor *cursor)
{
	const struct function_part *loop = &php->build.loop.parts[0];
	const struct rule *rule = cfi_rule_in_file(php->file, loop->start + loop->size / 2);

	return rule && php_leave_compiled_code(unwinder_code_stepper(unwinder), cursor, rule);
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct php *php = state;

	if (!cursor->was_interrupted && is_in(php, &php->build.fiber_root, frame)) {
		*step = STEP_ROOT;
		return true;
	}
	if (is_in(php, &php->build.loop, frame))
		note_loop(php, cursor, frame, NULL);
	if (!holds_compiled_code(frame->mapping))
		return false;
	if (php->has_copies)
		note_loop(php, cursor, frame, jit_tier_of(frame));
	if (!step_from_compiled_code(php, unwinder, cursor))
		return false;
	if (!php->has_copies)
		mark_missing_callers(unwinder, frame);
	*step = STEP_CALLER;
	return true;
}

static bool has_jit(struct php *php)
{
	if (php->has_jit || php->mappings_version == php->process->mappings_version)
		return php->has_jit;
	php->mappings_version = php->process->mappings_version;
	FOR_EACH_MAPPING (mapping, &php->process->space)
		php->has_jit |= mapping->shared && mapping_is_anonymous(mapping);
	return php->has_jit;
}

static enum cause end_sample(void *state, const struct snapshot *snapshot, GArray *frames,
			     enum cause truncation)
{
	struct php *php = state;

	if (!php->build.layout || !frames->len)
		return truncation;
	/* The chain is one thread's, and an extension may have started others. */
	if (!php->loops->len && (!truncation || snapshot->tid != php->process->pid))
		return truncation;

	struct frame leaf = g_array_index(frames, struct frame, 0);
	g_auto(copies_t) copies = copies_open(snapshot);
	struct php_reader reader = { .layout = php->build.layout,
				     .copies = &copies,
				     .functions = php->functions,
				     .opcache = php->opcache,
				     .process = php->process,
				     .time = snapshot->moment.time };
	struct php_sample sample = {
		.snapshot = snapshot,
		.native = frames,
		.truncation = truncation,
		.loops = php->loops,
		.has_jit = has_jit(php),
		.is_switching = is_in(php, &php->build.switches, &leaf),
	};

	truncation = php_place_frames(&reader, &sample);
	if (frames->len)
		function_table_keep_code(php->functions, &leaf,
					 &g_array_index(frames, struct frame, 0));
	/* The process may have been too young to have its opcache. */
	if (reader.has_missed && !php->opcache && reader.time > php->searched_at)
		find_opcache(php);
	return truncation;
}

const struct runtime php_runtime = {
	.name = PHP_NAME,
	.marker = "zend_execute",
	.naming_switch =
		"PHP 8 names what it compiles if started with -d opcache.enable_cli=1 -d opcache.jit=tracing -d opcache.jit_buffer_size=64M -d opcache.jit_debug=0x10",
	.unnamed_frame_hint =
		"some of its functions could not be read, as around a restart of OPcache, or it has generated code that is not PHP's, as for a regular expression",
	.load = load,
	.attach = attach,
	.detach = detach,
	.plan_reads = plan_reads,
	.begin_sample = begin_sample,
	.step = step_frame,
	.end_sample = end_sample,
	.forget = forget,
	.why_unreadable = why_unreadable,
};
