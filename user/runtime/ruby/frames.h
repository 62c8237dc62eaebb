/* Reads a thread's control frames from a sample's copies. */
#pragma once

#include "user/runtime/ruby/methods.h"

struct control_frame {
	struct ruby_code code;
	bool is_c_method;
	bool ends_group; /* C code has called it, by way of rb_vm_exec */
	uint64_t pc;
	uint64_t jit_return;
	/* These are filled in later. */
	const struct tier *tier;
	const struct inline_chain *site;
};

/* Adds the frames that users know of, from the leaf. Returns false if outer ones are lacking. */
bool ruby_frames_read(const struct ruby_heap *heap, struct function_table *table, uint64_t context,
		      GArray *frames);

/* Returns 0 if there is none. With `may_lag`, the pc may be at its instruction or past it. */
uint32_t ruby_frame_line(const struct control_frame *frame, bool may_lag);

/* Tells whether the thread, which waits on this futex, waits for the global VM lock. */
bool ruby_waits_for_gvl(const struct ruby_heap *heap, uint64_t context, uint64_t futex);
