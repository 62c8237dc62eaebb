/*
 * LuaJIT's frames are copied at the sample, and take the places of its interpreter's native frames.
 * A trace is jumped to from the interpreter, and runs below that one's frame.
 */
#include "user/runtime/interpreter/functions.h"
#include "user/runtime/luajit/build.h"
#include "user/runtime/luajit/processor.h"
#include "user/runtime/luajit/reads.h"
#include "user/runtime/luajit/sites.h"
#include "user/runtime/runtime.h"
#include "user/unwind/cfi.h"

/* The first samples of waiting threads tell of their global states. */
#define LEARNING_TIME (UINT64_C(1000) * 1000 * 1000)

struct host {
	struct frame frame;
	struct lua_group group;
};

struct luajit {
	struct lua_build build;
	struct process *process;
	struct mapped_file *file; /* which the runtime_set keeps open */
	uint64_t load_bias;
	struct lua_globals globals;
	struct lua_sites *sites;
	uint64_t first_sample_at;
	bool is_learning;

	/* These are of the current sample. */
	struct lua_stack stack;
	GArray *hosts;
};

static void *load(struct mapped_file *file)
{
	struct lua_build build = lua_examine(file);

	return g_memdup2(&build, sizeof(build));
}

static void *attach(struct process *process, const struct mapping *mapping, const void *loaded)
{
	struct luajit *lua = g_new(struct luajit, 1);

	*lua = (struct luajit){ .build = *(const struct lua_build *)loaded,
				.process = process,
				.file = mapping->file,
				.load_bias = mapping_load_bias(mapping),
				.sites = lua_sites_new(process),
				.is_learning = true,
				.hosts = g_array_new(FALSE, FALSE, sizeof(struct host)) };
	return lua;
}

static void detach(void *state)
{
	struct luajit *lua = state;

	lua_stack_clear(&lua->stack);
	lua_sites_free(lua->sites);
	g_array_unref(lua->hosts);
	g_free(lua);
}

static void forget(void *state)
{
	lua_sites_clear(((struct luajit *)state)->sites);
}

static const char *why_unreadable(void *state)
{
	return ((const struct luajit *)state)->build.refusal;
}

static void plan_reads(void *state, struct plan_builder *plan)
{
	const struct luajit *lua = state;

	if (!lua->build.refusal)
		lua_plan_reads(plan, &lua->build, lua->load_bias, &lua->globals, lua->is_learning);
}

static void begin_sample(void *state, const struct snapshot *snapshot)
{
	struct luajit *lua = state;

	lua_stack_clear(&lua->stack);
	lua->stack = lua_stack_open(&lua->build, snapshot);
	g_array_set_size(lua->hosts, 0);
	lua_sites_trim(lua->sites);
	if (!lua->first_sample_at && snapshot->probed[PROBE_PLAN].size)
		lua->first_sample_at = snapshot->moment.time;
	if (lua->first_sample_at && snapshot->moment.time > lua->first_sample_at + LEARNING_TIME)
		lua->is_learning = false;
}

static bool is_global(const struct luajit *lua, uint64_t global)
{
	uint64_t thread;
	uint64_t back;

	return process_read(lua->process, global + LUA_GLOBAL_MAIN_THREAD, &thread, WORD_SIZE) &&
	       process_read(lua->process, thread + LUA_THREAD_GLOBAL, &back, WORD_SIZE) &&
	       back == global;
}

static const struct inline_chain *unread_site(void)
{
	return marker_site(tier_find(LUAJIT_NAME, "interpreter"), UNREAD_NAME);
}

/* The frame stands for the group until the sample ends. */
static void mark_unread(struct frame *frame)
{
	*frame = (struct frame){ .source = FRAME_RUNTIME,
				 .process = frame->process,
				 .sp = frame->sp,
				 .site = unread_site() };
}

static enum step step_from_group(struct luajit *lua, struct unwinder *unwinder,
				 struct cursor *cursor, const struct lua_group *group)
{
	const struct snapshot *snapshot = cursor->snapshot;

	if (group->is_cut) {
		unwinder_set_truncation(unwinder, snapshot->is_degraded ? TRUNCATED_RING_FULL
									: TRUNCATED_TOO_DEEP);
		return STEP_FAILED;
	}
	/* A trace saves further registers of the caller's, where no unwind information tells of it.
	 */
	if (group->is_in_trace || cursor_sp(cursor) != group->cframe)
		cursor->known_registers = 0;
	cursor_set(cursor, CPU_SP, group->cframe);
	return rule_apply(cfi_rule_in_file(lua->file, lua->build.vm_start), cursor);
}

static bool step_frame(void *state, struct unwinder *unwinder, struct cursor *cursor,
		       struct frame *frame, enum step *step)
{
	struct luajit *lua = state;
	bool is_interpreter = frame_file(frame) == lua->file &&
			      frame->file_address - lua->build.vm_start < lua->build.vm_size;
	uint64_t global = 0;
	struct lua_group group;

	if (lua->build.refusal || (!is_interpreter && frame->mapping->backing != BACKING_JIT))
		return false;
	cursor_get(cursor, lua_registers.dispatch, &global);
	global -= (uint64_t)lua->build.dispatch;
	if ((is_interpreter || lua_stack_is_in_trace(&lua->stack, global)) &&
	    lua_stack_next_group(&lua->stack, cursor, global, &group)) {
		lua_globals_add(&lua->globals, global);
		if (group.is_read)
			g_array_append_vals(lua->hosts,
					    &(struct host){ .frame = *frame, .group = group }, 1);
		*step = step_from_group(lua, unwinder, cursor, &group);
		mark_unread(frame);
		return true;
	}
	if (is_global(lua, global))
		lua_globals_add(&lua->globals, global);
	if (!is_interpreter)
		return false;
	/* The interpreter's one rule does not hold while it makes or leaves its frame. */
	mark_unread(frame);
	*step = code_stepper_try(unwinder_code_stepper(unwinder), cursor,
				 cfi_rule_in_file(lua->file, lua->build.vm_start));
	return true;
}

static void place_group(struct luajit *lua, const struct host *host, uint64_t time, GArray *frames,
			guint place)
{
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(struct frame));
	struct frame frame = g_array_index(frames, struct frame, place);

	for (size_t i = 0; i < host->group.count; i++) {
		frame.site = lua_site_of(lua->sites, &lua->stack.copies, &host->group, i, time);
		if (frame.site)
			g_array_append_val(named, frame);
	}
	if (named->len && !place)
		lua_sites_keep_code(lua->sites, &host->frame,
				    &g_array_index(named, struct frame, 0));
	if (named->len || frames->len > 1)
		g_array_remove_index(frames, place);
	g_array_insert_vals(frames, place, named->data, named->len);
}

/* Outer groups go first, as their functions define those of the coroutines that they resume. */
static enum cause end_sample(void *state, const struct snapshot *snapshot, GArray *frames,
			     enum cause truncation)
{
	struct luajit *lua = state;
	const struct inline_chain *unread = unread_site();
	guint left = lua->hosts->len;

	for (guint place = frames->len; left && place--;) {
		const struct frame *frame = &g_array_index(frames, struct frame, place);
		const struct host *host = &g_array_index(lua->hosts, struct host, left - 1);

		if (frame->site != unread || frame->sp != host->frame.sp)
			continue;
		place_group(lua, host, snapshot->moment.time, frames, place);
		left--;
	}
	if (frames->len <= MAX_STACK_DEPTH)
		return truncation;
	g_array_set_size(frames, MAX_STACK_DEPTH);
	return TRUNCATED_TOO_DEEP;
}

const struct runtime luajit_runtime = {
	.name = LUAJIT_NAME,
	.marker = "luaJIT_setmode",
	.naming_switch = "LuaJIT names its traces only if it is built with -DLUAJIT_USE_PERFTOOLS",
	.unnamed_frame_hint =
		"some of its Lua frames could not be read, as in its first samples or between coroutines, or it has generated code that is not Lua's",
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
