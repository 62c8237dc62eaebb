/* Erlang's frames and their names are read from its memory. A perf map serves other versions. */
#include "user/runtime/erlang/reads.h"
#include "user/runtime/erlang/stack.h"
#include "user/runtime/runtime.h"

/* A purge seldom comes alone, and the samples just after an unexpected one lose some names. */
#define CALM_TIME SECOND

static void *load(struct mapped_file *file)
{
	struct erlang_build build = erlang_examine(file);

	return g_memdup2(&build, sizeof(build));
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	const struct erlang_build *build = loaded;
	struct erlang *erlang = g_new(struct erlang, 1);

	*erlang = (struct erlang){ .build = *build,
				   .emulator = { .process = process, .layout = build->layout },
				   .natives = function_table_new(),
				   .epoch = NO_EPOCH };
	for (size_t i = 0; i < ERLANG_VARIABLE_COUNT; i++)
		erlang->emulator.variables[i] = mapping_load_bias(mapping) + build->variables[i];
	beam_cache_init(&erlang->modules);
	return erlang;
}

static void detach(void *state)
{
	struct erlang *erlang = state;

	beam_cache_clear(&erlang->modules);
	erlang_stubs_clear(&erlang->stubs);
	function_table_free(erlang->natives);
	g_free(erlang);
}

static void forget(void *state)
{
	struct erlang *erlang = state;

	beam_cache_empty(&erlang->modules);
	function_table_clear(erlang->natives);
}

static const char *why_unreadable(void *state)
{
	const struct erlang *erlang = state;

	return erlang->build.layout ? NULL : erlang->build.refusal;
}

static void plan_reads(void *state, struct plan_builder *plan)
{
	struct erlang *erlang = state;

	if (!erlang->build.layout) {
		erlang_plan_reads_for_map(plan, erlang->emulator.process);
		return;
	}
	if (!erlang->has_keys)
		erlang->has_keys =
			pthread_keys_find(erlang->emulator.process, &erlang->emulator.keys);
	if (!erlang->has_keys)
		return;

	uint64_t epoch = emulator_epoch(&erlang->emulator);
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (epoch != erlang->epoch && erlang->epoch != NO_EPOCH)
		erlang->epoch_seen_at = now;
	erlang->epoch = epoch;

	bool is_calm = now - erlang->epoch_seen_at >= CALM_TIME;

	/* An MD5 leaves out the lines, so a purged module must not be kept for long. */
	if (is_calm && !erlang->is_calm)
		beam_cache_empty(&erlang->modules);
	erlang->is_calm = is_calm;
	erlang_plan_reads(plan, &erlang->emulator, is_calm ? epoch : NO_EPOCH);
}

static void begin_sample(void *state, const struct snapshot *snapshot G_GNUC_UNUSED)
{
	struct erlang *erlang = state;

	beam_cache_trim(&erlang->modules);
	function_table_trim(erlang->natives);
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct erlang *erlang = state;

	return erlang->build.layout
		       ? erlang_step(erlang, unwinder, cursor, frame, step)
		       : erlang_step_by_map(&erlang->other_stack, unwinder, cursor, frame, step);
}

const struct runtime erlang_runtime = {
	.name = ERLANG_NAME,
	.marker = "enif_make_atom",
	.naming_switch =
		"an Erlang with a JIT names its functions if it is started with +JPperf true",
	.unnamed_frame_hint =
		"some of its modules were purged before their names could be read, or it ended first, or those were its first samples",
	.load = load,
	.attach = attach,
	.detach = detach,
	.plan_reads = plan_reads,
	.begin_sample = begin_sample,
	.step = step_frame,
	.forget = forget,
	.why_unreadable = why_unreadable,
};
