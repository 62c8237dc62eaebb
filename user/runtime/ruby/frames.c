#include "user/runtime/ruby/frames.h"

/* Returns false for a frame that Ruby makes only for its own ends. */
static bool read_frame(const struct ruby_heap *heap, struct function_table *table,
		       struct bytes control, struct control_frame *frame)
{
	uint64_t environment = word_in(control, CONTROL_ENVIRONMENT);
	uint64_t flags = word_in(ruby_environment(heap, environment), ENVIRONMENT_FLAGS);

	*frame = (struct control_frame){
		.pc = word_in(control, CONTROL_PC),
		.jit_return = word_in(control, heap->engine->layout->frame_jit_return),
	};
	switch (flags & MAGIC_MASK) {
	case MAGIC_DUMMY:
	case MAGIC_C_BLOCK:
		return false;
	case MAGIC_C_METHOD:
		frame->is_c_method = true;
		frame->code = ruby_c_method_code(heap, table, environment);
		return true;
	case MAGIC_TOP:
	case MAGIC_METHOD:
	case MAGIC_BLOCK:
	case MAGIC_CLASS:
	case MAGIC_EVAL:
	case MAGIC_RESCUE:
		/* An extension is loaded under a frame that has no code, and no rb_vm_exec. */
		if ((flags & MAGIC_MASK) == MAGIC_TOP && !frame->pc)
			return false;
		frame->ends_group = flags & FLAG_FINISH;
		frame->code =
			ruby_iseq_code(heap, table, word_in(control, CONTROL_ISEQ), environment);
		return true;
	default:
		return true;
	}
}

bool ruby_frames_read(const struct ruby_heap *heap, struct function_table *table, uint64_t context,
		      GArray *frames)
{
	struct bytes state = copied_at(heap->copies, context);
	uint16_t size = heap->engine->layout->frame_size;
	uint64_t end =
		word_in(state, CONTEXT_STACK) + word_in(state, CONTEXT_STACK_WORDS) * WORD_SIZE;

	for (uint64_t address = word_in(state, CONTEXT_FRAME); address < end; address += size) {
		struct bytes control = copied_at(heap->copies, address);
		struct control_frame frame;

		/* The plan may have ended in the middle of the frame before. */
		if (control.size < size || frames->len == MAX_STACK_DEPTH) {
			g_array_set_size(frames, frames->len ? frames->len - 1 : 0);
			return false;
		}
		if (read_frame(heap, table, control, &frame))
			g_array_append_val(frames, frame);
	}
	return true;
}

uint32_t ruby_frame_line(const struct control_frame *frame, bool may_lag)
{
	uint64_t offset = (frame->pc - frame->code.start) / WORD_SIZE;

	if (offset > frame->code.words)
		return 0;

	uint32_t line = function_line_at(frame->code.function, offset ? offset - 1 : 0);

	return may_lag && function_line_at(frame->code.function, offset) != line ? 0 : line;
}

/*
 * A thread waits for the GVL on the condition that it also sleeps on. The difference is that it is
 * in the lock's queue. Before 3.3, a sleeping thread has the same node in another list, and then
 * has a function that unblocks it.
 */
bool ruby_waits_for_gvl(const struct ruby_heap *heap, uint64_t context, uint64_t futex)
{
	const struct ruby_layout *layout = heap->engine->layout;
	uint64_t address = word_in(copied_at(heap->copies, context), layout->context_thread);
	struct bytes thread = copied_at(heap->copies, address);
	uint64_t lock = word_in(thread, layout->thread_ractor) + layout->ractor_lock;
	uint64_t next = word_in(thread, layout->thread_queue_node);

	if (!futex || word_in(thread, layout->thread_context) != context)
		return false;
	return futex - lock < layout->lock_size ||
	       (next && next != address + layout->thread_queue_node &&
		!word_in(thread, layout->thread_unblock));
}
