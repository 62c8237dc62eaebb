#include "user/runtime/erlang/reads.h"

#include "user/runtime/erlang/processor.h"

/* How far the stack may have grown beyond the pointer in the process's structure. */
#define USUAL_GROWTH 256
#define MAX_GROWTH (64 * 1024)

enum variable {
	SCRATCH = PLAN_FIRST_VARIABLE,
	OTHER,
	AT,
	START, /* of what is copied of the stack */
	END,
	WORD,
	NEXT_WORD,
	LAST_WORD,
	LOW,
	HIGH,
	TABLE,
	COUNT,
	CODE_START,
	CODE_END,
	/* These are not needed once the search for modules has begun. */
	SCHEDULER = TABLE,
	NATIVE_STACK = COUNT,
	LIKELY_START = CODE_END,
};

enum label {
	IN_NATIVE_CODE = PLAN_FIRST_LABEL,
	HAS_FLOOR,
	TRY_POINTER,
	NEXT_POINTER,
	HAS_START,
	HAS_NO_END, /* as the collector has yet to note the new heap */
	NEXT_PIECE,
	HAS_STACK,
	TRY_WORD,
	NEXT_QUEUED,
	NEXT_RANGE,
	IS_ABOVE_START,
};

static void load_variable(struct plan_builder *plan, uint8_t to, const struct emulator *emulator,
			  enum erlang_variable variable)
{
	plan_constant(plan, to, emulator->variables[variable]);
	plan_load(plan, to, to, 0);
}

static void copy_process(struct plan_builder *plan, const struct emulator *emulator)
{
	const struct pthread_keys *keys = &emulator->keys;
	const struct erlang_layout *layout = emulator->layout;

	load_variable(plan, SCRATCH, emulator, ERLANG_SCHEDULER_KEY);
	plan_and(plan, SCRATCH, SCRATCH, keys->count - 1);
	plan_load(plan, SCHEDULER, PLAN_THREAD_POINTER, keys->values);
	plan_add(plan, SCHEDULER, SCRATCH, g_bit_nth_lsf((gulong)keys->stride, -1));
	plan_load(plan, SCHEDULER, SCHEDULER, keys->value);
	plan_load(plan, OTHER, SCHEDULER, SCHEDULER_PROCESS);
	plan_note(plan, NOTE_PROCESS, OTHER);
	plan_jump_if(plan, OTHER, PLAN_IF_EQUAL, PLAN_ZERO, PLAN_END);
	plan_copy(plan, OTHER, 0, layout->process_mfa + WORD_SIZE);
	plan_field(plan, LOW, PROCESS_HEAP_TOP);
	plan_field(plan, HIGH, PROCESS_STACK_TOP);
	plan_field(plan, OTHER, layout->process_heap);
	plan_field(plan, END, layout->process_heap_end);
	plan_field(plan, NEXT_WORD, layout->process_pc);
	plan_field(plan, SCRATCH, layout->process_mfa);
	plan_copy(plan, SCRATCH, 0, MFA_SIZE);
}

/*
 * Under a light helper, the stack's pointer is in a register, or native code has
 * saved that. Only unwinding tells which, so the copy starts at the lowest likely value.
 */
static void find_start_under_native_code(struct plan_builder *plan)
{
	plan_load(plan, LAST_WORD, NATIVE_STACK, -(int32_t)WORD_SIZE);
	plan_set(plan, START, HIGH, 0);
	plan_set(plan, LIKELY_START, HIGH, -USUAL_GROWTH);
	/* The collector moves the heap and the stack one after the other. */
	plan_jump_if(plan, HIGH, PLAN_IF_BELOW, LOW, HAS_START);
	plan_set(plan, START, LOW, 0);
	plan_jump_if(plan, LIKELY_START, PLAN_IF_BELOW, LOW, HAS_START);
	plan_set(plan, START, LIKELY_START, 0);
	plan_set(plan, SCRATCH, HIGH, -MAX_GROWTH);
	plan_jump_if(plan, SCRATCH, PLAN_IF_BELOW, LOW, HAS_FLOOR);
	plan_set(plan, LOW, SCRATCH, 0);
	plan_label(plan, HAS_FLOOR);
	plan_register(plan, WORD, erlang_processor.kept_register);
	plan_set(plan, AT, NATIVE_STACK, -erlang_processor.saved_words * (int32_t)WORD_SIZE);
	plan_label(plan, TRY_POINTER);
	plan_jump_if(plan, LOW, PLAN_IF_NOT_BELOW, WORD, NEXT_POINTER);
	plan_jump_if(plan, WORD, PLAN_IF_NOT_BELOW, START, NEXT_POINTER);
	plan_and(plan, SCRATCH, WORD, WORD_SIZE - 1);
	plan_jump_if(plan, SCRATCH, PLAN_IF_UNEQUAL, PLAN_ZERO, NEXT_POINTER);
	plan_set(plan, START, WORD, 0);
	plan_label(plan, NEXT_POINTER);
	plan_load(plan, WORD, AT, 0);
	plan_set(plan, AT, AT, WORD_SIZE);
	plan_jump_if(plan, AT, PLAN_IF_BELOW, NATIVE_STACK, TRY_POINTER);
}

static void copy_stack(struct plan_builder *plan)
{
	plan_set(plan, LAST_WORD, PLAN_ZERO, 0);
	plan_load(plan, NATIVE_STACK, SCHEDULER, SCHEDULER_REGISTERS);
	plan_register(plan, START, erlang_processor.stack_register);
	plan_set(plan, LIKELY_START, START, 0);
	/* Native code may have a pointer into the heap in that register. */
	if (!erlang_processor.runs_on_erlang_stack) {
		plan_register(plan, LAST_WORD, erlang_processor.link_register);
		plan_register(plan, SCRATCH, erlang_processor.base_register);
		plan_jump_if(plan, SCRATCH, PLAN_IF_UNEQUAL, NATIVE_STACK, IN_NATIVE_CODE);
	}
	plan_jump_if(plan, START, PLAN_IF_BELOW, OTHER, IN_NATIVE_CODE);
	plan_jump_if(plan, END, PLAN_IF_NOT_BELOW, START, HAS_START);
	plan_label(plan, IN_NATIVE_CODE);
	find_start_under_native_code(plan);
	plan_label(plan, HAS_START);
	/* No copy may cross into another page, since those below the stack can be untouched. */
	plan_and(plan, START, START, -(int32_t)PLAN_MAX_COPY_SIZE);
	plan_note(plan, NOTE_STACK, START);
	plan_set(plan, AT, START, 0);
	plan_set(plan, SCRATCH, START, ERLANG_MAX_STACK_SIZE);
	plan_jump_if(plan, END, PLAN_IF_BELOW, START, HAS_NO_END);
	plan_jump_if(plan, END, PLAN_IF_BELOW, SCRATCH, NEXT_PIECE);
	plan_label(plan, HAS_NO_END);
	plan_set(plan, END, SCRATCH, 0);
	plan_label(plan, NEXT_PIECE);
	plan_jump_if(plan, AT, PLAN_IF_NOT_BELOW, END, HAS_STACK);
	plan_set(plan, SCRATCH, END, 0);
	plan_subtract(plan, SCRATCH, AT);
	plan_copy_more(plan, AT, 0, 0, SCRATCH);
	plan_set(plan, AT, AT, PLAN_MAX_COPY_SIZE);
	plan_jump(plan, NEXT_PIECE);
	plan_label(plan, HAS_STACK);
}

static void load_ranges(struct plan_builder *plan, const struct emulator *emulator)
{
	load_variable(plan, SCRATCH, emulator, ERLANG_CODE_INDEX);
	plan_and(plan, SCRATCH, SCRATCH, CODE_INDEX_MASK);
	plan_constant(plan, TABLE, emulator->variables[ERLANG_RANGES]);
	plan_add(plan, TABLE, SCRATCH, RANGES_SHIFT);
	plan_load(plan, COUNT, TABLE, RANGES_COUNT);
	plan_load(plan, TABLE, TABLE, 0);
	plan_load(plan, CODE_START, TABLE, 0);
	plan_set(plan, SCRATCH, TABLE, 0);
	plan_add(plan, SCRATCH, COUNT, RANGE_SHIFT);
	plan_load(plan, CODE_END, SCRATCH, RANGE_END - (1 << RANGE_SHIFT));
}

/* This is a binary search for WORD, which ends at NEXT_QUEUED. */
static void copy_md5_of_module(struct plan_builder *plan, const struct erlang_layout *layout)
{
	plan_set(plan, LOW, PLAN_ZERO, 0);
	plan_set(plan, HIGH, COUNT, 0);
	plan_label(plan, NEXT_RANGE);
	plan_jump_if(plan, LOW, PLAN_IF_NOT_BELOW, HIGH, NEXT_QUEUED);
	plan_set(plan, START, LOW, 0);
	plan_add(plan, START, HIGH, 0);
	plan_set(plan, SCRATCH, PLAN_ZERO, 1);
	plan_shift_right(plan, START, SCRATCH);
	plan_set(plan, SCRATCH, TABLE, 0);
	plan_add(plan, SCRATCH, START, RANGE_SHIFT);
	plan_load(plan, OTHER, SCRATCH, 0);
	plan_jump_if(plan, WORD, PLAN_IF_NOT_BELOW, OTHER, IS_ABOVE_START);
	plan_set(plan, HIGH, START, 0);
	plan_jump(plan, NEXT_RANGE);
	plan_label(plan, IS_ABOVE_START);
	plan_set(plan, LOW, START, 1);
	plan_load(plan, SCRATCH, SCRATCH, RANGE_END);
	plan_jump_if(plan, WORD, PLAN_IF_NOT_BELOW, SCRATCH, NEXT_RANGE);
	plan_copy(plan, OTHER, layout->header_md5, WORD_SIZE);
	plan_field(plan, SCRATCH, 0);
	plan_copy(plan, SCRATCH, 0, MD5_SIZE);
}

/* The words are the pc, the process's saved pc, where native code returns to, and the stack's. */
static void copy_md5s(struct plan_builder *plan, const struct emulator *emulator)
{
	plan_set(plan, AT, LIKELY_START, 0);
	load_ranges(plan, emulator);
	plan_set(plan, END, END, 2 * WORD_SIZE);
	plan_register(plan, WORD, CPU_PC);
	plan_label(plan, TRY_WORD);
	plan_jump_if(plan, WORD, PLAN_IF_BELOW, CODE_START, NEXT_QUEUED);
	plan_jump_if(plan, WORD, PLAN_IF_NOT_BELOW, CODE_END, NEXT_QUEUED);
	plan_jump_if_seen(plan, WORD, NEXT_QUEUED);
	copy_md5_of_module(plan, emulator->layout);
	plan_label(plan, NEXT_QUEUED);
	plan_jump_if(plan, AT, PLAN_IF_NOT_BELOW, END, PLAN_END);
	plan_set(plan, WORD, NEXT_WORD, 0);
	plan_set(plan, NEXT_WORD, LAST_WORD, 0);
	plan_load(plan, LAST_WORD, AT, 0);
	plan_set(plan, AT, AT, WORD_SIZE);
	plan_jump(plan, TRY_WORD);
}

void erlang_plan_reads(struct plan_builder *plan, const struct emulator *emulator,
		       uint64_t calm_epoch)
{
	copy_process(plan, emulator);
	copy_stack(plan);
	load_variable(plan, SCRATCH, emulator, ERLANG_PURGER);
	plan_load(plan, SCRATCH, SCRATCH, emulator->layout->process_reductions);
	plan_note(plan, NOTE_EPOCH, SCRATCH);
	plan_constant(plan, OTHER, calm_epoch);
	plan_jump_if(plan, SCRATCH, PLAN_IF_EQUAL, OTHER, PLAN_END);
	copy_md5s(plan, emulator);
}
