#include "user/runtime/cpython/reads.h"

enum variable {
	THREAD = PLAN_FIRST_VARIABLE,
	SELF,
	KEY,
	KEYS_END,
	CFRAME,
	FRAME,
	CODE,
	NAME,
	FILE_NAME,
	LENGTH,
	SCRATCH,
};

enum label {
	NEXT_KEY = PLAN_FIRST_LABEL,
	HAS_THREAD,
	NEXT_CFRAME,
	NEXT_FRAME,
	HAS_BYTECODE,
	HAS_NAME_SIZE,
	HAS_FILE_NAME_SIZE,
};

static void jump_if_own(struct plan_builder *plan, const struct cpython_layout *layout)
{
	plan_load(plan, SCRATCH, THREAD, layout->thread_id);
	plan_jump_if(plan, SCRATCH, PLAN_IF_EQUAL, SELF, HAS_THREAD);
}

/*
 * Only a pthread key leads to the state of a thread that has released the GIL. The key's number
 * depends on the process, so each is tried until one holds a state that names this thread.
 */
static void find_thread_by_key(struct plan_builder *plan, const struct cpython_layout *layout,
			       const struct cpython_threads *threads)
{
	const struct pthread_keys *keys = threads->keys;

	plan_set(plan, SELF, PLAN_THREAD_POINTER, keys->self);
	/* Before 3.12, the key does not follow a thread into a subinterpreter. */
	if (layout->gil_holder) {
		plan_constant(plan, THREAD, threads->runtime);
		plan_load(plan, THREAD, THREAD, layout->gil_holder);
		jump_if_own(plan, layout);
	}
	plan_load(plan, KEY, PLAN_THREAD_POINTER, keys->values);
	plan_set(plan, KEYS_END, KEY, keys->count * keys->stride);
	plan_label(plan, NEXT_KEY);
	plan_load(plan, THREAD, KEY, keys->value);
	jump_if_own(plan, layout);
	plan_set(plan, KEY, KEY, keys->stride);
	plan_jump_if(plan, KEY, PLAN_IF_BELOW, KEYS_END, NEXT_KEY);
	plan_jump(plan, PLAN_END);
}

static void copy_cframes(struct plan_builder *plan, const struct cpython_layout *layout)
{
	plan_load(plan, CFRAME, THREAD, layout->thread_cframe);
	plan_load(plan, FRAME, CFRAME, layout->cframe_frame);
	/* Where frames have owners, the chain itself tells where each call of the loop starts. */
	if (layout->frame_owner)
		return;
	plan_note(plan, CPYTHON_NOTE_CFRAME, CFRAME);
	plan_label(plan, NEXT_CFRAME);
	plan_copy(plan, CFRAME, 0, layout->cframe_caller + WORD_SIZE);
	plan_field(plan, CFRAME, layout->cframe_caller);
	plan_jump_if(plan, CFRAME, PLAN_IF_UNEQUAL, PLAN_ZERO, NEXT_CFRAME);
}

static void copy_bytecode_address(struct plan_builder *plan, const struct cpython_layout *layout)
{
	plan_field(plan, LENGTH, layout->frame_bytecode_index);
	plan_and(plan, LENGTH, LENGTH, INT32_MAX);
	plan_jump_if(plan, LENGTH, PLAN_IF_EQUAL, PLAN_ZERO, HAS_BYTECODE);
	plan_copy(plan, CODE, layout->code_bytecodes, WORD_SIZE);
	plan_field(plan, SCRATCH, 0);
	plan_add(plan, SCRATCH, LENGTH, 3);
	plan_copy(plan, SCRATCH, layout->bytecodes_entries, WORD_SIZE);
	plan_label(plan, HAS_BYTECODE);
}

/* A string that is not ASCII has a longer header, and up to four bytes for each character. */
static void copy_text(struct plan_builder *plan, const struct cpython_layout *layout,
		      enum variable text, enum label has_size)
{
	plan_load(plan, LENGTH, text, layout->object_size);
	plan_load(plan, SCRATCH, text, layout->text_state);
	plan_and(plan, SCRATCH, SCRATCH, layout->ascii_bit);
	plan_jump_if(plan, SCRATCH, PLAN_IF_UNEQUAL, PLAN_ZERO, has_size);
	plan_set(plan, SCRATCH, PLAN_ZERO, layout->wide_data - layout->ascii_data);
	plan_add(plan, SCRATCH, LENGTH, 2);
	plan_set(plan, LENGTH, SCRATCH, 0);
	plan_label(plan, has_size);
	plan_copy_more(plan, text, 0, layout->ascii_data, LENGTH);
}

/* A freed code object's address is reused at once, and so are those of its strings. */
static void copy_frames(struct plan_builder *plan, const struct cpython_layout *layout)
{
	plan_note(plan, CPYTHON_NOTE_FRAME, FRAME);
	plan_label(plan, NEXT_FRAME);
	plan_jump_if(plan, FRAME, PLAN_IF_EQUAL, PLAN_ZERO, PLAN_END);
	plan_copy(plan, FRAME, 0, cpython_frame_size(layout));
	plan_field(plan, FRAME, layout->frame_caller);
	plan_field(plan, CODE, layout->frame_code);
	plan_and(plan, CODE, CODE, CPYTHON_POINTER_MASK);
	if (layout->frame_bytecode_index)
		copy_bytecode_address(plan, layout);
	plan_jump_if_seen(plan, CODE, NEXT_FRAME);
	plan_copy(plan, CODE, 0, cpython_code_size(layout));
	plan_field(plan, NAME, layout->code_name);
	plan_field(plan, FILE_NAME, layout->code_file);
	if (!layout->code_version) {
		plan_field(plan, SCRATCH, layout->code_lines);
		plan_copy(plan, SCRATCH, layout->object_size, CPYTHON_LINES_COPY_SIZE);
	}
	copy_text(plan, layout, NAME, HAS_NAME_SIZE);
	plan_jump_if_seen(plan, FILE_NAME, NEXT_FRAME);
	copy_text(plan, layout, FILE_NAME, HAS_FILE_NAME_SIZE);
	plan_jump(plan, NEXT_FRAME);
}

void cpython_plan_reads(struct plan_builder *plan, const struct cpython_layout *layout,
			const struct cpython_threads *threads)
{
	if (threads->keys)
		find_thread_by_key(plan, layout, threads);
	else
		plan_load_thread_local(plan, THREAD, threads->place);
	plan_label(plan, HAS_THREAD);
	if (layout->thread_cframe)
		copy_cframes(plan, layout);
	else
		plan_load(plan, FRAME, THREAD, layout->thread_frame);
	copy_frames(plan, layout);
}
