#include "user/runtime/luajit/stack.h"

#include "user/runtime/luajit/processor.h"

/* A trace, and the code that leaves one, use so much of the native stack at most. */
#define MAX_SCRATCH_SIZE (4 * KIB)

struct thread {
	uint64_t address;
	struct bytes copy;
	uint64_t cframe; /* of its next group */
	uint64_t trace_base;
	GArray *frames; /* of lua_frame, or NULL before the walk */
	enum lua_walk walk;
	guint next;
	bool is_between_groups; /* Its next cframe is being made or left, and has no frames. */
};

static void free_thread(void *data)
{
	struct thread *thread = data;

	if (thread->frames)
		g_array_unref(thread->frames);
	g_free(thread);
}

struct lua_stack lua_stack_open(const struct lua_build *build, const struct snapshot *snapshot)
{
	return (struct lua_stack){ .build = build,
				   .copies = copies_open(snapshot),
				   .threads =
					   g_hash_table_new_full(NULL, NULL, NULL, free_thread) };
}

void lua_stack_clear(struct lua_stack *stack)
{
	copies_clear(&stack->copies);
	g_clear_pointer(&stack->threads, g_hash_table_unref);
}

static uint64_t global_field(const struct lua_stack *stack, uint64_t global, int32_t offset)
{
	return word_in(copied_at(&stack->copies, global + LUA_GLOBAL_VM_STATE),
		       (size_t)offset - LUA_GLOBAL_VM_STATE);
}

bool lua_stack_is_in_trace(const struct lua_stack *stack, uint64_t global)
{
	return global_field(stack, global, stack->build->trace_base);
}

static uint64_t running_trace(const struct lua_stack *stack, uint64_t global)
{
	const struct copies *copies = &stack->copies;
	uint32_t number = (uint32_t)global_field(stack, global, LUA_GLOBAL_VM_STATE);
	uint64_t traces = word_in(copied_at(copies, global + (uint64_t)stack->build->traces), 0);

	return word_in(copied_at(copies, traces + number * WORD_SIZE), 0);
}

/* Gives 0 for what the stack's copy lacks. */
static uint64_t saved_in(const struct cursor *cursor, uint64_t cframe, int32_t offset)
{
	uint64_t word = 0;

	cursor_read(cursor, cframe + (uint64_t)offset, &word);
	return word;
}

static uint64_t previous_cframe(const struct cursor *cursor, uint64_t cframe)
{
	return saved_in(cursor, cframe, lua_cframe.previous) & ~(uint64_t)LUA_CFRAME_FLAGS;
}

static bool runs_frames(const struct cursor *cursor, uint64_t cframe)
{
	return (int32_t)saved_in(cursor, cframe, lua_cframe.result_count) >= 0;
}

static struct thread *thread_at(struct lua_stack *stack, uint64_t address, uint64_t global)
{
	struct thread *thread = g_hash_table_lookup(stack->threads, GSIZE_TO_POINTER(address));
	struct bytes copy = copied_at(&stack->copies, address);

	if (thread || lua_u8(copy, LUA_OBJECT_TYPE) != LUA_THREAD ||
	    word_in(copy, LUA_THREAD_GLOBAL) != global)
		return thread;
	thread = g_new(struct thread, 1);
	*thread = (struct thread){ .address = address,
				   .copy = copy,
				   .cframe = word_in(copy, LUA_THREAD_CFRAME) &
					     ~(uint64_t)LUA_CFRAME_FLAGS };
	if (address == global_field(stack, global, stack->build->running_thread))
		thread->trace_base = global_field(stack, global, stack->build->trace_base);
	g_hash_table_insert(stack->threads, GSIZE_TO_POINTER(address), thread);
	return thread;
}

/* Only the running thread's code can have moved sp below the cframe. */
static struct thread *thread_of_frame(struct lua_stack *stack, const struct cursor *cursor,
				      uint64_t global)
{
	uint64_t sp = cursor_sp(cursor);
	struct thread *thread = thread_at(stack, saved_in(cursor, sp, lua_cframe.thread), global);

	if (thread && thread->cframe == sp)
		return thread;
	thread =
		thread_at(stack, global_field(stack, global, stack->build->running_thread), global);
	return thread && thread->cframe - sp <= MAX_SCRATCH_SIZE ? thread : NULL;
}

/* Each group needs a cframe. They differ while the interpreter is being entered or left. */
static bool fits_cframes(const struct thread *thread, const struct cursor *cursor)
{
	uint64_t cframe = thread->is_between_groups ? previous_cframe(cursor, thread->cframe)
						    : thread->cframe;
	int excess = 0;

	for (uint64_t last = 0, word; cframe > last; cframe = previous_cframe(cursor, last)) {
		if (!cursor_read(cursor, cframe + (uint64_t)lua_cframe.previous, &word))
			return true;
		excess += runs_frames(cursor, cframe);
		last = cframe;
	}
	for (guint i = 0; i < thread->frames->len; i++)
		excess -= g_array_index(thread->frames, struct lua_frame, i).ends_group;
	return !excess || thread->walk == LUA_WALK_CUT;
}

static bool try_base(struct lua_stack *stack, struct thread *thread, const struct cursor *cursor,
		     uint64_t base)
{
	thread->walk = lua_walk_frames(&stack->copies, thread->copy, base, thread->frames);
	return thread->walk != LUA_WALK_WRONG && fits_cframes(thread, cursor);
}

static struct lua_frame *leaf_of(const struct thread *thread)
{
	return &g_array_index(thread->frames, struct lua_frame, 0);
}

static bool leaf_holds(const struct thread *thread, uint64_t pc)
{
	uint32_t index;

	return !leaf_of(thread)->kind && lua_proto_index_of(&leaf_of(thread)->proto, pc, &index);
}

/* The register is 0 if its value is lost. */
static uint64_t register_of(const struct cursor *cursor, enum cpu_register number)
{
	uint64_t value = 0;

	cursor_get(cursor, number, &value);
	return value;
}

/* A Lua function must also hold the interpreter's pc. */
static bool try_running_base(struct lua_stack *stack, struct thread *thread,
			     const struct cursor *cursor, uint64_t base)
{
	return try_base(stack, thread, cursor, base) &&
	       (leaf_of(thread)->kind || leaf_holds(thread, register_of(cursor, lua_registers.pc)));
}

/* The interpreter saves its base only for some helpers, and keeps it in a register for the rest. */
static bool find_base_of_caller(struct lua_stack *stack, struct thread *thread,
				const struct cursor *cursor)
{
	uint64_t saved = word_in(thread->copy, LUA_THREAD_BASE);
	uint64_t kept = register_of(cursor, lua_registers.kept_base);

	if (kept < word_in(thread->copy, LUA_THREAD_STACK) ||
	    kept > word_in(thread->copy, LUA_THREAD_STACK_END))
		return try_base(stack, thread, cursor, saved);
	/* While it looks for a __call, the register has a base that is no frame's yet. */
	return try_running_base(stack, thread, cursor, kept) ||
	       (try_running_base(stack, thread, cursor, saved) && !leaf_of(thread)->kind);
}

static bool find_base_of_leaf(struct lua_stack *stack, struct thread *thread,
			      const struct cursor *cursor)
{
	uint64_t base = register_of(cursor, lua_registers.base);
	uint64_t kept = register_of(cursor, lua_registers.kept_base);
	uint64_t pc = register_of(cursor, lua_registers.pc);

	if (try_running_base(stack, thread, cursor, base))
		return true;
	/* In a call or a return, the pc is the caller's link while the base is the callee's. */
	if (try_base(stack, thread, cursor, lua_callers_base(&stack->copies, base, pc)) &&
	    (pc & LUA_LINK_NOT_LUA || leaf_holds(thread, pc)))
		return true;
	if (kept == thread->address)
		kept = word_in(thread->copy, LUA_THREAD_BASE);
	return try_base(stack, thread, cursor, kept) && leaf_holds(thread, pc);
}

/* The interpreter is calling the function, or the function is calling the interpreter. */
static bool find_base_of_c_function(struct lua_stack *stack, struct thread *thread,
				    const struct cursor *cursor)
{
	uint64_t saved = word_in(thread->copy, LUA_THREAD_BASE);

	thread->is_between_groups = !try_base(stack, thread, cursor, saved);
	return (!thread->is_between_groups || try_base(stack, thread, cursor, saved)) &&
	       leaf_of(thread)->kind;
}

static bool find_base(struct lua_stack *stack, struct thread *thread, const struct cursor *cursor,
		      uint64_t global)
{
	uint64_t saved = word_in(thread->copy, LUA_THREAD_BASE);

	if (thread->trace_base)
		return try_base(stack, thread, cursor, thread->trace_base);
	if (!cursor->was_interrupted)
		return thread->address == global_field(stack, global, stack->build->running_thread)
			       ? find_base_of_caller(stack, thread, cursor)
			       : try_base(stack, thread, cursor, saved);
	if ((int32_t)global_field(stack, global, LUA_GLOBAL_VM_STATE) == LUA_VM_IN_C)
		return find_base_of_c_function(stack, thread, cursor);
	return find_base_of_leaf(stack, thread, cursor);
}

static void take_frames(struct thread *thread, const struct cursor *cursor, struct lua_group *group)
{
	struct lua_frame *frames = &g_array_index(thread->frames, struct lua_frame, thread->next);
	bool has_ended = false;

	group->frames = frames;
	group->count_with_callers = thread->frames->len - thread->next;
	while (!has_ended && group->count < group->count_with_callers)
		has_ended = frames[group->count++].ends_group;
	group->is_cut = !has_ended;
	if (group->count && !group->is_in_trace)
		cursor_get(cursor, lua_registers.pc, &frames->pc);
	thread->next += (guint)group->count;
}

bool lua_stack_next_group(struct lua_stack *stack, const struct cursor *cursor, uint64_t global,
			  struct lua_group *group)
{
	struct thread *thread = thread_of_frame(stack, cursor, global);

	if (!thread || saved_in(cursor, thread->cframe, lua_cframe.thread) != thread->address)
		return false;
	*group = (struct lua_group){ .cframe = thread->cframe,
				     .globals = word_in(thread->copy, LUA_THREAD_GLOBALS),
				     .is_read = true };
	if (runs_frames(cursor, thread->cframe)) {
		if (!thread->frames) {
			thread->frames = g_array_new(FALSE, FALSE, sizeof(struct lua_frame));
			if (!find_base(stack, thread, cursor, global))
				thread->walk = LUA_WALK_WRONG;
			group->is_in_trace = thread->trace_base;
			group->trace = running_trace(stack, global);
		}
		group->is_read = thread->walk != LUA_WALK_WRONG;
		if (group->is_read && !thread->is_between_groups)
			take_frames(thread, cursor, group);
		thread->is_between_groups = false;
	}
	thread->cframe = previous_cframe(cursor, thread->cframe);
	return true;
}
