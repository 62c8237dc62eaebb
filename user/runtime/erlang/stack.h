/*
 * Each Erlang process has a stack of its own, at the end of its heap. It holds only terms and
 * return addresses. On x86-64, generated code runs on it, and leaves it for the scheduler's to call
 * native code.
 */
#pragma once

#include "user/runtime/erlang/by_map.h"
#include "user/runtime/erlang/modules.h"
#include "user/runtime/erlang/stubs.h"
#include "user/runtime/interpreter/functions.h"
#include "user/unwind/unwinder.h"

struct erlang {
	struct erlang_build build;
	struct emulator emulator;
	struct erlang_stubs stubs;
	uint64_t stubs_tried_at;
	struct beam_cache modules;
	struct function_table *natives; /* NIFs and BIFs, by their MFA */
	uint64_t epoch;			/* as last seen */
	uint64_t epoch_seen_at;
	bool is_calm;
	bool has_keys;
	struct other_stack other_stack;
};

/* This is a step_function, which adds all the frames of the Erlang process at once. */
bool erlang_step(struct erlang *erlang, struct unwinder *unwinder, struct cursor *cursor,
		 struct frame *frame, enum step *step);
