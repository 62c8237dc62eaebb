#include "user/runtime/ruby/stack.h"

#include "user/runtime/interpreter/placement.h"

#define GVL_WAIT_NAME "[waiting for the GVL]"

/* How one call of rb_vm_exec runs its group. */
struct loop {
	unsigned int compiled_frames; /* native ones */
	bool is_leaf;		      /* the thread was in its instructions, and in no callee */
};

static struct frame *native_at(const GArray *frames, guint index)
{
	return &g_array_index(frames, struct frame, index);
}

static struct control_frame *control_at(const GArray *controls, guint index)
{
	return &g_array_index(controls, struct control_frame, index);
}

static bool is_in(const struct ruby *ruby, const struct frame *frame,
		  const struct function_parts *function)
{
	return frame_file(frame) == ruby->file &&
	       function_parts_contain(function, frame->file_address);
}

static bool is_loop(void *context, const struct frame *frame)
{
	const struct ruby *ruby = context;

	return is_in(ruby, frame, &ruby->engine.loop);
}

/* Finds the innermost frame that runs instructions for the loop at an index, or else that loop. */
static guint find_runner(struct ruby *ruby, const GArray *frames, guint index, struct loop *loop)
{
	guint runner = index;

	while (index-- > 0 && !is_loop(ruby, native_at(frames, index))) {
		const struct frame *frame = native_at(frames, index);
		bool is_compiled = ruby->jit && is_generated(frame);

		if (!is_compiled && frame_file(frame) != ruby->file)
			break;
		if (is_compiled || is_in(ruby, frame, &ruby->engine.core))
			runner = index;
		loop->compiled_frames += is_compiled;
	}
	loop->is_leaf = !runner;
	return runner;
}

/* Leaves only rb_vm_exec of the native frames that run a group. Returns the loops, leaf first. */
static GArray *fold_loops(struct ruby *ruby, GArray *frames)
{
	GArray *loops = g_array_new(FALSE, FALSE, sizeof(struct loop));
	guint kept = 0;

	for (guint i = 0; i < frames->len; i++) {
		struct frame frame = *native_at(frames, i);
		struct loop loop = { 0 };

		if (is_loop(ruby, &frame)) {
			kept = find_runner(ruby, frames, kept, &loop);
			g_array_append_val(loops, loop);
		}
		*native_at(frames, kept++) = frame;
	}
	g_array_set_size(frames, kept);
	return loops;
}

/* A frame that YJIT's code has called returns to more of that code, and no other does. */
static bool has_compiled_caller(struct ruby *ruby, const GArray *controls, guint index)
{
	const struct control_frame *frame = control_at(controls, index);

	if (frame->ends_group || index + 1 == controls->len ||
	    !control_at(controls, index + 1)->jit_return) {
		ruby->yjit_exit = frame->jit_return ? frame->jit_return : ruby->yjit_exit;
		return false;
	}
	return frame->jit_return && frame->jit_return != ruby->yjit_exit;
}

/* Sets the tiers of the group that starts at an index, and returns where the next one starts. */
static guint set_tiers(struct ruby *ruby, GArray *controls, guint index, struct loop loop)
{
	const struct tier *interpreter = tier_find("ruby", "interpreter");
	const struct tier *jit = tier_find("ruby", ruby->jit == RUBY_ZJIT ? "zjit" : "yjit");
	/* ZJIT has a native frame for each method, and one more for its entry code. */
	unsigned int left = loop.compiled_frames - (loop.compiled_frames > 1);

	while (index < controls->len) {
		struct control_frame *frame = control_at(controls, index++);

		if (frame->is_c_method) {
			frame->tier = tier_find("ruby", "cfunc");
			continue;
		}
		frame->tier = left ? jit : interpreter;
		if (left && ruby->jit == RUBY_ZJIT)
			left--;
		else if (left)
			left = has_compiled_caller(ruby, controls, index - 1);
		if (frame->ends_group)
			break;
	}
	return index;
}

static guint count_groups(const GArray *controls)
{
	guint count = 0;

	for (guint i = 0; i < controls->len; i++)
		count += control_at(controls, i)->ends_group;
	return count;
}

/* As the placer does, this takes a loop or a group that is left over to be the innermost. */
static void set_all_tiers(struct ruby *ruby, GArray *controls, const GArray *loops, bool is_whole)
{
	int excess = is_whole ? (int)loops->len - (int)count_groups(controls) : 0;
	int number = ABS(excess) == 1 ? excess : 0;

	for (guint index = 0; index < controls->len; number++) {
		bool has_loop = number >= 0 && (guint)number < loops->len;

		index = set_tiers(ruby, controls, index,
				  has_loop ? g_array_index(loops, struct loop, number)
					   : (struct loop){ 0 });
	}
}

/* Compiled code stores its pc only before a call that needs it. */
static uint32_t line_of_leaf(const struct ruby *ruby, const struct control_frame *frame,
			     const GArray *loops)
{
	if (!loops->len || frame->tier->level != TIER_INTERPRETER)
		return 0;
	return ruby_frame_line(frame, ruby->engine.layout->pc_may_lag ||
					      g_array_index(loops, struct loop, 0).is_leaf);
}

static void set_sites(const struct ruby *ruby, GArray *controls, const GArray *loops)
{
	for (guint i = 0; i < controls->len; i++) {
		struct control_frame *frame = control_at(controls, i);

		if (!frame->code.function)
			frame->site = marker_site(frame->tier, UNREAD_NAME);
		else if (frame->is_c_method)
			frame->site = function_site(frame->code.function, frame->tier, 0);
		else
			frame->site = function_site(frame->code.function, frame->tier,
						    i ? ruby_frame_line(frame, false)
						      : line_of_leaf(ruby, frame, loops));
	}
}

/* A C method that C code has called is in no group. It belongs among the native frames. */
static bool is_called_from_c(const GArray *controls, guint index)
{
	return control_at(controls, index)->is_c_method &&
	       (index + 1 == controls->len || control_at(controls, index + 1)->is_c_method);
}

static bool is_in_function_at(const struct frame *frame, uint64_t function)
{
	uint64_t start;

	return frame->source == FRAME_NATIVE && function >= frame->mapping->start &&
	       function <= frame->address &&
	       mapping_file_address(frame->mapping, function, &start) &&
	       native_names_bounds(frame_file(frame)->names, frame->file_address).start == start;
}

/*
 * Inserts a C method as the caller of its function, somewhere below an index. After a tail call
 * that has no frame, and the method goes to the index itself. Returns where it went.
 */
static guint insert_c_method(GArray *frames, guint index, const struct control_frame *method)
{
	struct frame frame = { .source = FRAME_RUNTIME,
			       .process = native_at(frames, 0)->process,
			       .site = method->site };

	for (guint i = index; i > 0 && native_at(frames, i - 1)->source != FRAME_RUNTIME; i--) {
		if (is_in_function_at(native_at(frames, i - 1), method->code.start)) {
			index = i;
			break;
		}
	}
	g_array_insert_val(frames, index, frame);
	return index;
}

/* Goes from the root to the leaf, through the placed frames and the control frames alike. */
static void insert_c_methods(const struct ruby *ruby, const GArray *controls, GArray *frames)
{
	guint index = frames->len;

	while (index && native_at(frames, index - 1)->source != FRAME_RUNTIME &&
	       frame_file(native_at(frames, --index)) != ruby->file)
		continue;
	for (guint i = controls->len; i-- > 0 && frames->len < MAX_STACK_DEPTH;) {
		const struct control_frame *control = control_at(controls, i);

		if (is_called_from_c(controls, i)) {
			index = insert_c_method(frames, index, control);
			continue;
		}
		while (index && native_at(frames, index - 1)->source != FRAME_RUNTIME)
			index--;
		if (!index || native_at(frames, --index)->site != control->site)
			return;
	}
}

/* Ruby changes the context a moment before it changes the stack. A tag lies on its fiber's stack.
 */
static bool is_switching_fibers(struct ruby *ruby, const GArray *frames, const GArray *loops)
{
	uint64_t tag = word_in(copied_at(&ruby->copies, ruby->context), CONTEXT_TAG);

	if (!tag)
		return loops->len && !is_loop(ruby, native_at(frames, 0));
	return tag < native_at(frames, 0)->sp || tag > native_at(frames, frames->len - 1)->sp;
}

enum cause ruby_stack_join(struct ruby *ruby, const struct snapshot *snapshot, GArray *frames,
			   enum cause truncation)
{
	g_autoptr(GArray) controls = g_array_new(FALSE, FALSE, sizeof(struct control_frame));
	g_auto(interpreted_stack_t) stack = interpreted_stack_new("ruby");
	struct frame leaf = *native_at(frames, 0);
	g_autoptr(GArray) loops = fold_loops(ruby, frames);

	stack.is_loop = is_loop;
	stack.context = ruby;
	stack.loop_name = RUBY_LOOP_NAME;
	if (!truncation && is_switching_fibers(ruby, frames, loops)) {
		for (guint i = 0; i < loops->len; i++)
			g_array_append_val(controls, (struct control_frame){ .ends_group = true });
	} else {
		stack.is_cut =
			!ruby_frames_read(&ruby->heap, ruby->functions, ruby->context, controls);
	}
	set_all_tiers(ruby, controls, loops, !truncation && !stack.is_cut);
	set_sites(ruby, controls, loops);
	for (guint i = 0; i < controls->len; i++) {
		if (!is_called_from_c(controls, i))
			interpreted_stack_add(&stack, control_at(controls, i)->site);
		if (control_at(controls, i)->ends_group)
			interpreted_stack_end_group(&stack, 0);
	}
	truncation = interpreted_stack_place(&stack, snapshot, frames, truncation);
	insert_c_methods(ruby, controls, frames);
	function_table_keep_code(ruby->functions, &leaf, native_at(frames, 0));
	if (ruby_waits_for_gvl(&ruby->heap, ruby->context, snapshot->futex))
		mark_innermost_call(frames, ruby->file,
				    marker_site(tier_find("ruby", "stub"), GVL_WAIT_NAME));
	return truncation;
}
