/* CPython's frames are copied at the sample, and take the places of its loop's native frames. */
#include "user/runtime/cpython/frames.h"
#include "user/runtime/cpython/jit.h"
#include "user/runtime/cpython/reads.h"
#include "user/runtime/runtime.h"

#define LOOP_NAME "_PyEval_EvalFrameDefault"
#define GIL_WAIT_NAME "[waiting for the GIL]"

struct cpython {
	struct cpython_build build;
	struct process *process;
	uint64_t load_bias;
	struct cpython_threads threads;
	struct tls_place thread_state;
	struct pthread_keys keys;
	struct function_table *functions;
};

static bool recognises(const struct mapped_file *file)
{
	return elf_file_section(file->elf, ".PyRuntime");
}

static void *load(struct mapped_file *file)
{
	struct cpython_build build = cpython_examine(file);

	return g_memdup2(&build, sizeof(build));
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	struct cpython *python = g_new(struct cpython, 1);

	*python = (struct cpython){ .build = *(const struct cpython_build *)loaded,
				    .process = process,
				    .load_bias = mapping_load_bias(mapping),
				    .functions = function_table_new() };
	python->threads.runtime = python->load_bias + python->build.runtime;
	return python;
}

static void detach(void *state)
{
	function_table_free(((struct cpython *)state)->functions);
	g_free(state);
}

static void forget(void *state)
{
	function_table_clear(((struct cpython *)state)->functions);
}

static const char *why_unreadable(void *state)
{
	const struct cpython *python = state;

	return python->build.layout ? NULL : python->build.refusal;
}

static void plan_reads(void *state, struct plan_builder *plan)
{
	struct cpython *python = state;
	struct cpython_threads *threads = &python->threads;

	if (!python->build.layout)
		return;
	if (python->build.thread_state.model == TLS_NONE && !threads->keys &&
	    pthread_keys_find(python->process, &python->keys))
		threads->keys = &python->keys;
	if (!threads->keys && !threads->place &&
	    tls_place_find(&python->build.thread_state, python->process, python->load_bias,
			   &python->thread_state))
		threads->place = &python->thread_state;
	if (threads->keys || threads->place)
		cpython_plan_reads(plan, python->build.layout, threads);
}

static bool is_loop(void *build, const struct frame *frame)
{
	return cpython_is_loop(build, frame);
}

/* A greenlet runs on its thread's stack, below whatever other greenlets have left there. */
static bool is_in_greenlet(const struct frame *frame)
{
	return frame->mapping && strstr(frame->mapping->path, "/_greenlet.cpython-");
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	const struct cpython *python = state;

	return python->build.layout &&
	       cpython_step_out_of_jit(&python->build, unwinder, cursor, frame, step);
}

static enum cause end_sample(void *state, const struct snapshot *snapshot, GArray *frames,
			     enum cause truncation)
{
	struct cpython *python = state;

	if (!python->build.layout)
		return truncation;
	function_table_trim(python->functions);

	g_auto(copies_t) copies = copies_open(snapshot);
	g_auto(interpreted_stack_t) stack = interpreted_stack_new(CPYTHON_NAME);
	g_autoptr(GArray) compiled =
		copies.output.size ? cpython_take_jit_frames(&python->build, frames) : NULL;
	struct cpython_reader reader = { .layout = python->build.layout,
					 .process = python->process,
					 .functions = python->functions,
					 .copies = &copies };

	/* The GIL's mutex and conditions are the only futexes inside _PyRuntime. */
	if (snapshot->futex - python->threads.runtime < python->build.runtime_size)
		mark_innermost_call(frames, python->build.file,
				    marker_site(tier_find(CPYTHON_NAME, "stub"), GIL_WAIT_NAME));
	if (!compiled)
		return truncation;
	stack.is_loop = is_loop;
	stack.context = &python->build;
	stack.loop_name = LOOP_NAME;
	cpython_walk_frames(&reader, compiled, &stack);
	if (stack.frames->len)
		cpython_drop_trampolines(frames);
	if (interpreted_stack_cut_at_root(&stack, frames, is_in_greenlet))
		truncation = CAUSE_NONE;
	return interpreted_stack_place(&stack, snapshot, frames, truncation);
}

const struct runtime cpython_runtime = {
	.name = CPYTHON_NAME,
	.marker = "_PyRuntime",
	.recognises = recognises,
	/* jitprof does not set the switch, which slows calls and makes deep recursion fail. */
	.naming_switch = "from 3.12 on, it names its functions if it is started with -X perf",
	.unnamed_frame_hint =
		"some of its functions were freed before their names could be read, or it has generated code that is not Python's",
	.load = load,
	.attach = attach,
	.detach = detach,
	.plan_reads = plan_reads,
	.step = step_frame,
	.end_sample = end_sample,
	.forget = forget,
	.why_unreadable = why_unreadable,
};
