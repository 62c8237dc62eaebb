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

/* `target` is that of the direct call that returns to the pc, or 0. */
bool walk_called_another_method(const struct walk *walk, uint64_t pc, uint64_t target);

/* A NULL site marks the frame as ambiguous. */
void walk_give_name(const struct walk *walk, const struct inline_chain *site);

/* Returns false if there is no method at the address. */
bool walk_name_interpreted(const struct walk *walk, uint64_t address,
			   struct bytecode_pointer pointer);
