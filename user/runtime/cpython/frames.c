#include "user/runtime/cpython/frames.h"

#include "user/runtime/cpython/reads.h"

#define CODE_UNIT_SIZE 2
#define FIRST_WITH_WORD_INDEX 10
/* From 3.12, each call of the loop starts with a frame of its own on the C stack. */
#define FIRST_SHIM_OWNER 3

struct walk {
	const struct cpython_reader *reader;
	const GArray *compiled;
	struct interpreted_stack *stack;
	const struct tier *interpreter;
	guint next_compiled;
	uint64_t cframe;
	int cframes_left; /* for the whole walk, since they could lead in a circle */
	bool is_last_unread;

	/* This is the innermost frame of the group, whose tier is known only at the group's end. */
	guint first;
	struct interpreted_function *first_function;
	uint32_t first_line;
};

static uint64_t bytecode_of(const struct cpython_reader *reader, struct bytes frame, uint64_t code)
{
	const struct cpython_layout *layout = reader->layout;
	uint64_t index = layout->frame_bytecode_index
				 ? number_in(frame, layout->frame_bytecode_index, sizeof(uint32_t))
				 : 0;

	if (!index)
		return code + layout->code_bytecode;

	uint64_t all = word_in(copied_at(reader->copies, code + layout->code_bytecodes), 0);

	return word_in(
		copied_at(reader->copies, all + layout->bytecodes_entries + index * WORD_SIZE), 0);
}

/* A frame that has not started yet is one instruction before its code. */
static uint64_t offset_of(const struct cpython_reader *reader, struct bytes frame, uint64_t code)
{
	const struct cpython_layout *layout = reader->layout;

	if (layout->code_bytecode) {
		uint64_t offset = word_in(frame, layout->frame_instruction) -
				  bytecode_of(reader, frame, code);

		return offset + CODE_UNIT_SIZE ? offset : 0;
	}

	int32_t index = (int32_t)number_in(frame, layout->frame_instruction, sizeof(index));

	return (uint64_t)MAX(index, 0) *
	       (layout->minor >= FIRST_WITH_WORD_INDEX ? CODE_UNIT_SIZE : 1);
}

/* The interpreter puts a frame that has no source under an __init__, and tracebacks omit it. */
static bool is_trampoline(const struct cpython_reader *reader, uint64_t code)
{
	struct bytes header = copied_at(reader->copies, code);

	return header.size &&
	       !number_in(header, reader->layout->code_first_line, sizeof(uint32_t)) &&
	       word_in(header, reader->layout->code_name) ==
		       word_in(header, reader->layout->code_file);
}

static bool add_frame(struct walk *walk, struct bytes frame)
{
	const struct cpython_reader *reader = walk->reader;
	uint64_t code = word_in(frame, reader->layout->frame_code) & (uint64_t)CPYTHON_POINTER_MASK;

	if (is_trampoline(reader, code))
		return true;

	struct interpreted_function *function = cpython_function_at(reader, code);
	uint32_t line = function ? function_line_at(function, offset_of(reader, frame, code)) : 0;

	walk->is_last_unread = !function;
	if (walk->first == walk->stack->frames->len) {
		walk->first_function = function;
		walk->first_line = line;
	}
	return interpreted_stack_add(
		walk->stack, function ? function_site(function, walk->interpreter, line) : NULL);
}

/* The JIT's code notes its place only before calls that can see it, so a leaf gets no line. */
static void end_group(struct walk *walk, uint64_t stack_address)
{
	GArray *frames = walk->stack->frames;
	bool is_compiled = false;

	for (; walk->next_compiled < walk->compiled->len &&
	       g_array_index(walk->compiled, uint64_t, walk->next_compiled) < stack_address;
	     walk->next_compiled++)
		is_compiled = true;
	if (is_compiled && walk->first < frames->len && walk->first_function)
		g_array_index(frames, struct interpreted_frame, walk->first).site =
			function_site(walk->first_function, tier_find(CPYTHON_NAME, "jit"),
				      walk->first ? walk->first_line : 0);
	interpreted_stack_end_group(walk->stack, stack_address);
	walk->first = frames->len;
}

/* A call of the loop runs the frames up to the one that was current in the call before it. */
static void leave_cframes(struct walk *walk, uint64_t next_frame)
{
	const struct cpython_reader *reader = walk->reader;

	for (; walk->cframe && walk->cframes_left; walk->cframes_left--) {
		uint64_t caller = word_in(copied_at(reader->copies, walk->cframe),
					  reader->layout->cframe_caller);
		struct bytes outer = copied_at(reader->copies, caller);

		if (!outer.size || word_in(outer, reader->layout->cframe_frame) != next_frame)
			return;
		end_group(walk, walk->cframe);
		walk->cframe = caller;
	}
}

static bool is_shim(const struct cpython_layout *layout, struct bytes frame)
{
	return layout->frame_owner && number_in(frame, layout->frame_owner, 1) >= FIRST_SHIM_OWNER;
}

static bool take_frame(struct walk *walk, uint64_t address, struct bytes frame)
{
	const struct cpython_layout *layout = walk->reader->layout;

	if (is_shim(layout, frame)) {
		end_group(walk, address);
		return true;
	}
	if (!add_frame(walk, frame))
		return false;
	if (!layout->code_bytecode)
		end_group(walk, 0);
	else
		leave_cframes(walk, word_in(frame, layout->frame_caller));
	return true;
}

void cpython_walk_frames(const struct cpython_reader *reader, const GArray *compiled,
			 struct interpreted_stack *stack)
{
	struct walk walk = { .reader = reader,
			     .compiled = compiled,
			     .stack = stack,
			     .cframes_left = MAX_STACK_DEPTH,
			     .interpreter = tier_find(CPYTHON_NAME, "interpreter") };
	uint64_t address;

	copied_note(reader->copies, CPYTHON_NAME, CPYTHON_NOTE_CFRAME, &walk.cframe);
	copied_note(reader->copies, CPYTHON_NAME, CPYTHON_NOTE_FRAME, &address);
	leave_cframes(&walk, address);
	for (int count = 0; address && count < 2 * MAX_STACK_DEPTH; count++) {
		struct bytes frame = copied_at(reader->copies, address);

		if (frame.size < cpython_frame_size(reader->layout) ||
		    !take_frame(&walk, address, frame))
			break;
		address = word_in(frame, reader->layout->frame_caller);
	}
	stack->is_cut = address;
	/* The plan has met its limits within that frame. */
	if (stack->is_cut && walk.is_last_unread && stack->frames->len > 1)
		g_array_set_size(stack->frames, stack->frames->len - 1);
}

uint64_t cpython_shim_above(const struct cpython_layout *layout, const struct copies *copies,
			    uint64_t sp)
{
	uint64_t address;

	copied_note(copies, CPYTHON_NAME, CPYTHON_NOTE_FRAME, &address);
	for (int count = 0; address && count < MAX_STACK_DEPTH; count++) {
		struct bytes frame = copied_at(copies, address);

		if (is_shim(layout, frame) && address > sp)
			return address;
		address = word_in(frame, layout->frame_caller);
	}
	return 0;
}
