/* Naming a frame in the code cache and checking a step out of it, for any processor. */
#pragma once

#include "user/runtime/hotspot/exit_rule.h"
#include "user/runtime/hotspot/pc_info.h"
#include "user/unwind/code_reader.h"

#define MAX_STUB_FRAME_SIZE (8 * KIB)

struct walk {
	struct jvm *jvm;
	struct unwinder *unwinder;
	struct cursor *cursor;
	struct frame *frame;
	struct blob *blob;
	struct code_reader code;
};

/* An interpreted leaf has the newer of the two in a register. */
struct bytecode_pointer {
	uint64_t in_register;
	uint64_t in_frame;
	bool is_in_frame;
};

struct chunk;

/* Names the frame, and moves the cursor to its caller. */
bool walk_step_blob(struct walk *walk);

/*
 * Does the same for a run of known frames, and adds all but the last to the stack. Returns false if
 * there is none.
 */
bool walk_step_known_frames(struct walk *walk);

/* Adds the frames of a stack chunk to the stack. Returns false at one that it cannot verify. */
bool walk_add_chunk(const struct walk *walk, const struct chunk *chunk);

bool walk_was_there_at_sample(const struct walk *walk);
bool walk_has_frame_within(const struct walk *walk, uint64_t size);

/* These move the cursor only if that leads to a return address. A guess gets further checks. */
bool walk_try_rule(const struct walk *walk, struct exit_rule rule, bool is_a_guess);
bool walk_leave_by_size(const struct walk *walk, uint64_t pushed, bool is_a_guess);
bool walk_leave_by_reading_code(const struct walk *walk);

/* A NULL site marks the frame as ambiguous. */
void walk_give_name(const struct walk *walk, const struct inline_chain *site);

/* These make a caller's frame a known one, once it has been named and left. */
void walk_remember_compiled(const struct walk *walk, uint64_t pc);
void walk_remember_interpreted(const struct walk *walk, uint64_t pc, uint64_t address,
			       uint64_t bytecode_pointer);

/* Returns NULL unless the pc is a known return address. */
static inline const struct known_frame *walk_find_known(const struct jvm *jvm, uint64_t pc)
{
	return pc <= INT64_MAX ? known_frames_find(&jvm->known_frames, pc, jvm->sample_time) : NULL;
}

/* Returns false if there is no method at the address. */
bool walk_name_interpreted(const struct walk *walk, uint64_t address,
			   struct bytecode_pointer pointer);

/* Returns the index of the first frame of a named method, or the number of frames. */
guint innermost_java_frame(const GArray *frames);
