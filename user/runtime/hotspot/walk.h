/* Naming a frame in the code cache and checking a step out of it, for any processor. */
#pragma once

#include "user/runtime/hotspot/pc_info.h"
#include "user/unwind/code_reader.h"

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

bool walk_was_there_at_sample(const struct walk *walk);
bool walk_is_return_address(const struct walk *walk, uint64_t pc, bool is_from_java);
bool walk_called_another_method(const struct walk *walk, uint64_t pc);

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
