/* A stack chunk has frames as the stack does, but its pointers into itself are distances in words.
 */
#include "user/runtime/hotspot/continuations.h"
#include "user/runtime/hotspot/processor.h"
#include "user/runtime/hotspot/walk.h"

#define LINK_SIZE (2 * WORD_SIZE)

/* An interpreted callee extends its caller's frame, so the two differ after one. */
struct position {
	uint64_t sp;
	uint64_t own_sp;
};

static bool read_pointer(const struct chunk *chunk, uint64_t slot, uint64_t base, uint64_t *pointer)
{
	bool was_read = chunk_read(chunk, slot, pointer);

	*pointer = base + *pointer * WORD_SIZE;
	return was_read;
}

static bool step_interpreted(const struct walk *walk, const struct chunk *chunk,
			     struct position *position)
{
	uint64_t link = position->sp - LINK_SIZE;
	struct bytecode_pointer pointer = { .is_in_frame = true };
	uint64_t method;
	uint64_t locals;
	uint64_t fp;

	if (!read_pointer(chunk, link, link, &fp) || fp < position->sp ||
	    !chunk_read(chunk, fp - METHOD_SLOT, &method) ||
	    !chunk_read(chunk, fp - hotspot_frames.bytecode_slot, &pointer.in_frame) ||
	    !read_pointer(chunk, fp - hotspot_frames.locals_slot, fp, &locals) ||
	    !read_pointer(chunk, fp - CALLER_SP_SLOT, fp, &position->own_sp))
		return false;
	position->sp = locals + WORD_SIZE >= chunk->bottom ? chunk->bottom : fp + LINK_SIZE;
	return walk_name_interpreted(walk, method, pointer);
}

/* Returns the frame's size, or 0. */
static uint64_t name_compiled(struct walk *walk, const struct chunk *chunk, uint64_t sp,
			      uint64_t pc)
{
	struct blob *blob = walk->blob;
	bool is_deoptimized = blob_is_deopt_handler(blob, pc);

	if (blob->kind != BLOB_COMPILED ||
	    (is_deoptimized && !chunk_read(chunk, sp + blob->original_pc_slot, &pc)) ||
	    pc - blob->address >= blob->identity.size ||
	    !pc_info_at(walk->jvm, blob, pc)->is_safepoint)
		return 0;
	walk_give_name(walk, pc_info_name(walk->jvm, blob, pc, PC_RETURN_ADDRESS));
	blob_note_running(walk->jvm, blob);
	if (!is_deoptimized)
		walk_remember_compiled(walk, pc);
	return blob->frame_size;
}

static bool step(struct walk *walk, const struct chunk *chunk, struct position *position)
{
	uint64_t pc;
	uint64_t size;

	if (!chunk_read(chunk, position->sp - WORD_SIZE, &pc))
		return false;
	pc = arch_code_address(pc);
	walk->frame->address = pc - 1;

	const struct known_frame *known = walk_find_known(walk->jvm, pc);

	if (known && known->site) {
		walk_give_name(walk, known->site);
		size = known->frame_size;
	} else if (!(walk->blob = blob_find(walk->jvm, pc))) {
		return false;
	} else if (walk->blob->kind == BLOB_INTERPRETER) {
		return step_interpreted(walk, chunk, position);
	} else {
		size = name_compiled(walk, chunk, position->own_sp, pc);
	}
	position->own_sp += size;
	position->sp =
		position->own_sp + LINK_SIZE >= chunk->bottom ? chunk->bottom : position->own_sp;
	return size;
}

bool walk_add_chunk(const struct walk *walk, const struct chunk *chunk)
{
	const GArray *frames = unwinder_frames(walk->unwinder);
	struct position position = { .sp = chunk->sp, .own_sp = chunk->sp };
	struct frame frame = *walk->frame;
	struct walk frozen = *walk;

	frozen.frame = &frame;
	while (position.sp < chunk->bottom && frames->len < MAX_STACK_DEPTH) {
		if (!step(&frozen, chunk, &position))
			return false;
		unwinder_add_frame(walk->unwinder, &frame);
	}
	return true;
}
