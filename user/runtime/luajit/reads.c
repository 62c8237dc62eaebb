#include "user/runtime/luajit/reads.h"

#include "user/runtime/luajit/layout.h"
#include "user/runtime/luajit/processor.h"

#define MAX_DISTANCE_TO_CFRAME (1 << 20)

enum variable {
	GLOBAL = PLAN_FIRST_VARIABLE,
	LAST_GLOBAL,
	MAIN_THREAD,
	SURE_BASE, /* or 0 */
	THREAD,
	CFRAME,
	LOWEST_BASE,
	STACK_END,
	GUESS,
	BASE,
	LINK,
	HAS_FOUND,
	X,
	Y,
};

enum label {
	NEXT_GLOBAL = PLAN_FIRST_LABEL,
	KNOWN_GLOBAL,
	READ_GLOBAL,
	READ_THREAD,
	NEXT_GUESS,
	GUESS_FROM_THREAD,
	GUESS_FROM_STACK,
	FIND_RESUMER,
	TRY_MAIN_THREAD,
	READ_IDLE_THREAD,
	READ_FRAME,
	FOLLOW_LINK,
	FOLLOW_PC,
	DONE,
};

/*
 * A thread's stack is walked from each place where its base may be. Common frames are read once.
 * The base that is saved in the thread comes last, as a stale one can lead through many dead
 * frames.
 */
enum guess {
	IN_REGISTER = 1,
	KEPT_IN_REGISTER,
	FIRST_ON_STACK,
	NO_MORE_GUESSES = 64,
};

void lua_globals_add(struct lua_globals *globals, uint64_t address)
{
	for (size_t i = 0; i < globals->count; i++) {
		if (globals->addresses[i] == address)
			return;
	}
	if (globals->count == LUA_MAX_GLOBALS)
		memmove(globals->addresses, globals->addresses + 1, --globals->count * WORD_SIZE);
	globals->addresses[globals->count++] = address;
}

static void jump_if(struct plan_builder *plan, uint8_t variable, enum plan_operation condition,
		    uint64_t number, uint8_t label)
{
	plan_constant(plan, Y, number);
	plan_jump_if(plan, variable, condition, Y, label);
}

static uint64_t lowest_above(const struct lua_globals *globals, uint64_t limit)
{
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; i < globals->count; i++) {
		if (globals->addresses[i] > limit)
			lowest = MIN(lowest, globals->addresses[i]);
	}
	return lowest;
}

/* The known ones are taken by address, and at last the one that the register may point into. */
static void choose_global(struct plan_builder *plan, const struct lua_build *build,
			  const struct lua_globals *globals)
{
	plan_label(plan, NEXT_GLOBAL);
	for (uint64_t next = 0; (next = lowest_above(globals, next)) != UINT64_MAX;) {
		plan_constant(plan, GLOBAL, next);
		plan_jump_if(plan, LAST_GLOBAL, PLAN_IF_BELOW, GLOBAL, KNOWN_GLOBAL);
	}
	jump_if(plan, LAST_GLOBAL, PLAN_IF_EQUAL, UINT64_MAX, DONE);
	plan_set(plan, LAST_GLOBAL, Y, 0);
	plan_register(plan, GLOBAL, lua_registers.dispatch);
	plan_set(plan, GLOBAL, GLOBAL, -build->dispatch);
	plan_jump(plan, READ_GLOBAL);
	plan_label(plan, KNOWN_GLOBAL);
	plan_set(plan, LAST_GLOBAL, GLOBAL, 0);
}

static void read_global(struct plan_builder *plan, const struct lua_build *build)
{
	plan_label(plan, READ_GLOBAL);
	plan_jump_if_seen(plan, GLOBAL, NEXT_GLOBAL);
	plan_copy(plan, GLOBAL, LUA_GLOBAL_VM_STATE,
		  (uint16_t)(build->trace_base + WORD_SIZE - LUA_GLOBAL_VM_STATE));
	plan_field(plan, MAIN_THREAD, LUA_GLOBAL_MAIN_THREAD - LUA_GLOBAL_VM_STATE);
	plan_field(plan, THREAD, build->running_thread - LUA_GLOBAL_VM_STATE);
	plan_field(plan, SURE_BASE, build->trace_base - LUA_GLOBAL_VM_STATE);
	plan_field(plan, X, 0);
	plan_load(plan, Y, MAIN_THREAD, LUA_THREAD_GLOBAL);
	plan_jump_if(plan, Y, PLAN_IF_UNEQUAL, GLOBAL, NEXT_GLOBAL);

	plan_and(plan, X, X, INT32_MAX);
	jump_if(plan, X, PLAN_IF_NOT_BELOW, LUA_MAX_TRACES, READ_THREAD);
	plan_copy(plan, GLOBAL, build->traces, WORD_SIZE);
	plan_field(plan, Y, 0);
	plan_add(plan, Y, X, 3);
	plan_copy(plan, Y, 0, WORD_SIZE);
	plan_field(plan, X, 0);
	plan_copy(plan, X, 0, LUA_TRACE_SIZE);
}

static void read_thread(struct plan_builder *plan)
{
	plan_label(plan, READ_THREAD);
	plan_jump_if_seen(plan, THREAD, TRY_MAIN_THREAD);
	plan_copy(plan, THREAD, 0, LUA_THREAD_SIZE);
	plan_field(plan, CFRAME, LUA_THREAD_CFRAME);
	plan_and(plan, CFRAME, CFRAME, ~LUA_CFRAME_FLAGS);
	plan_register(plan, Y, CPU_SP);
	plan_set(plan, X, CFRAME, 0);
	plan_subtract(plan, X, Y);
	jump_if(plan, X, PLAN_IF_NOT_BELOW, MAX_DISTANCE_TO_CFRAME, TRY_MAIN_THREAD);
	plan_set(plan, HAS_FOUND, PLAN_ZERO, 1);
	plan_field(plan, LOWEST_BASE, LUA_THREAD_STACK);
	plan_set(plan, LOWEST_BASE, LOWEST_BASE, LUA_FRAME_HEADER_SIZE);
	plan_field(plan, STACK_END, LUA_THREAD_STACK_END);

	plan_set(plan, GUESS, PLAN_ZERO, NO_MORE_GUESSES);
	plan_set(plan, BASE, SURE_BASE, 0);
	plan_jump_if(plan, BASE, PLAN_IF_UNEQUAL, PLAN_ZERO, READ_FRAME);
	plan_set(plan, GUESS, PLAN_ZERO, IN_REGISTER);
	plan_register(plan, BASE, lua_registers.base);
}

static void read_function(struct plan_builder *plan)
{
	plan_jump_if_seen(plan, X, FOLLOW_LINK);
	plan_copy(plan, X, 0, LUA_FUNCTION_SIZE);
	plan_field(plan, X, LUA_FUNCTION_KIND);
	plan_and(plan, X, X, UINT8_MAX);
	plan_jump_if(plan, X, PLAN_IF_UNEQUAL, PLAN_ZERO, FOLLOW_LINK);
	plan_field(plan, X, LUA_FUNCTION_CODE);
	plan_jump_if_seen(plan, X, FOLLOW_LINK);
	plan_copy(plan, X, -LUA_PROTO_SIZE, LUA_PROTO_SIZE);
	plan_field(plan, X, LUA_PROTO_CHUNK_NAME);
	plan_jump_if_seen(plan, X, FOLLOW_LINK);
	plan_load(plan, Y, X, LUA_STRING_LENGTH);
	plan_and(plan, Y, Y, INT32_MAX);
	plan_copy_more(plan, X, 0, LUA_STRING_TEXT, Y);
}

static void read_frames(struct plan_builder *plan)
{
	plan_label(plan, READ_FRAME);
	plan_jump_if(plan, BASE, PLAN_IF_BELOW, LOWEST_BASE, NEXT_GUESS);
	plan_jump_if(plan, STACK_END, PLAN_IF_BELOW, BASE, NEXT_GUESS);
	plan_jump_if_seen(plan, BASE, NEXT_GUESS);
	plan_copy(plan, BASE, -LUA_FRAME_HEADER_SIZE, LUA_FRAME_HEADER_SIZE);
	plan_field(plan, LINK, LUA_FRAME_LINK);
	plan_field(plan, X, LUA_FRAME_FUNCTION);
	/* This leaves a bare pointer only of a function. */
	plan_set(plan, Y, PLAN_ZERO, LUA_FUNCTION + 1);
	plan_add(plan, X, Y, LUA_POINTER_BITS);
	jump_if(plan, X, PLAN_IF_NOT_BELOW, UINT64_C(1) << LUA_POINTER_BITS, NEXT_GUESS);
	read_function(plan);

	plan_label(plan, FOLLOW_LINK);
	plan_and(plan, X, LINK, LUA_LINK_NOT_LUA);
	plan_jump_if(plan, X, PLAN_IF_EQUAL, PLAN_ZERO, FOLLOW_PC);
	plan_and(plan, X, LINK, ~LUA_LINK_KIND);
	plan_subtract(plan, BASE, X);
	plan_jump(plan, READ_FRAME);

	plan_label(plan, FOLLOW_PC);
	plan_copy(plan, LINK, -LUA_INSTRUCTION_SIZE, LUA_INSTRUCTION_SIZE);
	plan_field(plan, X, LUA_INSTRUCTION_A);
	plan_and(plan, X, X, UINT8_MAX);
	plan_set(plan, Y, PLAN_ZERO, LUA_FRAME_GAP);
	plan_add(plan, Y, X, 3);
	plan_subtract(plan, BASE, Y);
	plan_jump(plan, READ_FRAME);
}

static void guess_base(struct plan_builder *plan)
{
	plan_label(plan, NEXT_GUESS);
	jump_if(plan, GUESS, PLAN_IF_EQUAL, NO_MORE_GUESSES, FIND_RESUMER);
	plan_set(plan, GUESS, GUESS, 1);
	plan_register(plan, BASE, lua_registers.kept_base);
	jump_if(plan, GUESS, PLAN_IF_EQUAL, KEPT_IN_REGISTER, READ_FRAME);

	/* The interpreter itself runs with sp at its frame, and no helper has saved anything. */
	plan_register(plan, X, CPU_SP);
	plan_jump_if(plan, X, PLAN_IF_UNEQUAL, CFRAME, GUESS_FROM_STACK);
	plan_jump_if(plan, BASE, PLAN_IF_EQUAL, THREAD, GUESS_FROM_THREAD);
	plan_load(plan, X, GLOBAL, LUA_GLOBAL_VM_STATE);
	plan_and(plan, X, X, INT32_MAX);
	jump_if(plan, X, PLAN_IF_EQUAL, LUA_VM_IN_C & INT32_MAX, GUESS_FROM_THREAD);
	plan_register(plan, BASE, lua_registers.base);
	plan_register(plan, LINK, lua_registers.pc);
	plan_set(plan, GUESS, PLAN_ZERO, NO_MORE_GUESSES);
	plan_jump(plan, FOLLOW_LINK);

	plan_label(plan, GUESS_FROM_THREAD);
	plan_load(plan, BASE, THREAD, LUA_THREAD_BASE);
	plan_set(plan, GUESS, PLAN_ZERO, NO_MORE_GUESSES);
	plan_jump(plan, READ_FRAME);

	plan_label(plan, GUESS_FROM_STACK);
	jump_if(plan, GUESS, PLAN_IF_EQUAL, FIRST_ON_STACK + (uint64_t)lua_cframe.saved_words,
		GUESS_FROM_THREAD);
	plan_set(plan, X, CFRAME, 0);
	plan_set(plan, Y, PLAN_ZERO, 0);
	plan_add(plan, Y, GUESS, 3);
	plan_subtract(plan, X, Y);
	plan_load(plan, BASE, X, (FIRST_ON_STACK - 2) * (int32_t)WORD_SIZE);
	plan_jump(plan, READ_FRAME);
}

/* The interpreter resumes a coroutine by calling itself, so the resumer's frame is the next. */
static void find_resumer(struct plan_builder *plan, uint64_t vm_start, uint64_t vm_size)
{
	plan_label(plan, FIND_RESUMER);
	plan_set(plan, X, CFRAME, 0);
	plan_load(plan, CFRAME, X, lua_cframe.previous);
	plan_and(plan, CFRAME, CFRAME, ~LUA_CFRAME_FLAGS);
	plan_jump_if(plan, X, PLAN_IF_BELOW, CFRAME, FIND_RESUMER);
	plan_load(plan, THREAD, X, lua_cframe.size + lua_cframe.thread);
	plan_load(plan, X, X, lua_cframe.return_address);
	plan_constant(plan, Y, -vm_start);
	plan_add(plan, X, Y, 0);
	jump_if(plan, X, PLAN_IF_BELOW, vm_size, READ_IDLE_THREAD);

	plan_label(plan, TRY_MAIN_THREAD);
	plan_set(plan, THREAD, MAIN_THREAD, 0);
	plan_set(plan, MAIN_THREAD, PLAN_ZERO, 0);
	plan_jump_if(plan, THREAD, PLAN_IF_EQUAL, PLAN_ZERO, NEXT_GLOBAL);

	plan_label(plan, READ_IDLE_THREAD);
	plan_load(plan, SURE_BASE, THREAD, LUA_THREAD_BASE);
	plan_jump(plan, READ_THREAD);
}

void lua_plan_reads(struct plan_builder *plan, const struct lua_build *build, uint64_t load_bias,
		    const struct lua_globals *globals, bool is_learning)
{
	plan_set(plan, LAST_GLOBAL, PLAN_ZERO, 0);
	plan_set(plan, HAS_FOUND, PLAN_ZERO, 0);
	choose_global(plan, build, globals);
	read_global(plan, build);
	read_thread(plan);
	read_frames(plan);
	guess_base(plan);
	find_resumer(plan, load_bias + build->vm_start, build->vm_size);
	plan_label(plan, DONE);
	if (is_learning) {
		plan_jump_if(plan, HAS_FOUND, PLAN_IF_UNEQUAL, PLAN_ZERO, PLAN_END);
		plan_retry(plan);
	}
}
