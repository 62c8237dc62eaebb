/* Ruby. Its frames are copied at each sample, whether they are interpreted or compiled. */
#include "resolve/names/jit_names.h"
#include "user/runtime/ruby/processor.h"
#include "user/runtime/ruby/reads.h"
#include "user/runtime/ruby/stack.h"
#include "user/runtime/runtime.h"

static void *load(struct mapped_file *file)
{
	struct ruby_engine *engine = g_new(struct ruby_engine, 1);

	ruby_engine_read(file, engine);
	return engine;
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	struct ruby *ruby = g_new(struct ruby, 1);

	*ruby = (struct ruby){
		.engine = *(const struct ruby_engine *)loaded,
		.file = mapping->file,
		.heap = { .process = process,
			  .engine = &ruby->engine,
			  .load_bias = mapping_load_bias(mapping),
			  .symbols = &ruby->symbols,
			  .copies = &ruby->copies },
		.functions = function_table_new(),
	};
	ruby_symbols_init(&ruby->symbols);
	return ruby;
}

static void detach(void *state)
{
	struct ruby *ruby = state;

	copies_clear(&ruby->copies);
	function_table_free(ruby->functions);
	ruby_symbols_clear(&ruby->symbols);
	g_free(ruby);
}

static void forget(void *state)
{
	struct ruby *ruby = state;

	function_table_clear(ruby->functions);
}

/* A later release or a patched build could differ from the table. Object must be called that. */
static bool may_have_layout(struct ruby *ruby)
{
	struct ruby_heap now = ruby_heap_now(&ruby->heap);
	struct ruby_text name;

	if (ruby->is_checked)
		return true;

	uint64_t class = ruby_word(&now, ruby->engine.object_class + now.load_bias);

	/* Nothing can be told of a process that is starting or has ended. */
	if (!class)
		return true;
	ruby_owner_read(&now, class, &name);
	ruby->is_checked = !strcmp(name.bytes, "Object#");
	return ruby->is_checked;
}

static const char *why_unreadable(void *state)
{
	struct ruby *ruby = state;

	if (*ruby->engine.refusal)
		return ruby->engine.refusal;
	return may_have_layout(ruby) ? NULL
				     : "this build of Ruby lays out its objects in an unknown way";
}

static void plan_reads(void *state, struct plan_builder *plan)
{
	struct ruby *ruby = state;

	if (!ruby->has_place && !*ruby->engine.refusal)
		ruby->has_place = tls_place_find(&ruby->engine.context, ruby->heap.process,
						 ruby->heap.load_bias, &ruby->place);
	if (ruby->has_place)
		ruby_plan_reads(plan, ruby->engine.layout, &ruby->place);
}

static void begin_sample(void *state, const struct snapshot *snapshot)
{
	struct ruby *ruby = state;

	function_table_trim(ruby->functions);
	ruby_symbols_trim(&ruby->symbols);
	copies_clear(&ruby->copies);
	ruby->copies = copies_open(snapshot);
	ruby->context = ruby_copied_context(&ruby->copies);
	if (ruby->context &&
	    (why_unreadable(ruby) || !copied_at(&ruby->copies, ruby->context).size))
		ruby->context = 0;
}

static bool is_set(const struct ruby *ruby, uint64_t variable, size_t size)
{
	uint64_t value = 0;

	return variable &&
	       process_read(ruby->heap.process, variable + ruby->heap.load_bias, &value, size) &&
	       value;
}

/* A process can turn on one of them, at any time. Before 3.3, no variable tells of YJIT. */
static enum ruby_jit find_jit(const struct ruby *ruby, const struct frame *frame)
{
	const struct ruby_engine *engine = &ruby->engine;
	const struct tier *listed = frame->code ? jit_name_tier(frame->code) : NULL;

	if (listed == tier_find("ruby", "zjit") || is_set(ruby, engine->zjit_entry, WORD_SIZE))
		return RUBY_ZJIT;
	if (listed == tier_find("ruby", "yjit") || is_set(ruby, engine->yjit_is_on, sizeof(bool)) ||
	    (!engine->yjit_is_on && !engine->zjit_entry))
		return RUBY_YJIT;
	return RUBY_NO_JIT;
}

static bool step_generated(struct ruby *ruby, struct unwinder *unwinder, struct cursor *cursor,
			   struct frame *frame, enum step *step)
{
	if (!ruby->jit)
		ruby->jit = find_jit(ruby, frame);
	if (ruby->jit == RUBY_ZJIT) {
		*step = code_stepper_step(unwinder_code_stepper(unwinder), cursor, frame, true);
		return true;
	}
	if (!ruby->jit ||
	    ruby_leave_yjit(unwinder, cursor, ruby->file, ruby->context) != STEP_CALLER)
		return false;
	if (!ruby->context)
		mark_missing_callers(unwinder, frame);
	*step = STEP_CALLER;
	return true;
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct ruby *ruby = state;

	if (is_generated(frame))
		return step_generated(ruby, unwinder, cursor, frame, step);
	if (frame_file(frame) != ruby->file)
		return false;
	*step = unwinder_step(unwinder, cursor, frame);
	/* A fiber's stack starts with a return address of 0. */
	if (*step == STEP_CALLER && !cursor_pc(cursor))
		*step = STEP_ROOT;
	return true;
}

/* By this name, a stack is known to lack Ruby's frames even if the library is stripped. */
static void name_loops(const struct ruby *ruby, GArray *frames)
{
	for (guint i = 0; i < frames->len; i++) {
		struct frame *frame = &g_array_index(frames, struct frame, i);

		if (frame_file(frame) == ruby->file &&
		    function_parts_contain(&ruby->engine.loop, frame->file_address)) {
			frame->source = FRAME_RUNTIME;
			frame->site = marker_site(tier_find("ruby", "stub"), RUBY_LOOP_NAME);
		}
	}
}

static enum cause end_sample(void *state, const struct snapshot *snapshot, GArray *frames,
			     enum cause truncation)
{
	struct ruby *ruby = state;

	if (ruby->context && frames->len)
		truncation = ruby_stack_join(ruby, snapshot, frames, truncation);
	name_loops(ruby, frames);
	copies_clear(&ruby->copies);
	return truncation;
}

const struct runtime ruby_runtime = {
	.name = "ruby",
	.marker = "ruby_version",
	.naming_switch = "from 3.3 on, --yjit-perf makes Ruby name what YJIT compiles",
	.unnamed_frame_hint =
		"Ruby was moving its objects, switching fibers or ending at those samples",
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
