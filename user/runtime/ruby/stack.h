/* Joins a thread's control frames with its native stack. */
#pragma once

#include "user/profile/causes.h"
#include "user/runtime/ruby/frames.h"

#define RUBY_LOOP_NAME "rb_vm_exec"

enum ruby_jit {
	RUBY_NO_JIT,
	RUBY_YJIT,
	RUBY_ZJIT,
};

struct ruby {
	struct ruby_engine engine;
	const struct mapped_file *file;
	struct ruby_symbols symbols;
	struct ruby_heap heap;
	struct function_table *functions;
	struct tls_place place;
	bool has_place;
	bool is_checked; /* its objects are laid out as its version says */
	enum ruby_jit jit;
	uint64_t yjit_exit; /* where YJIT's code returns to if the interpreter has called it */

	/* These are of the current sample. */
	struct copies copies;
	uint64_t context; /* or 0 */
};

static inline bool is_generated(const struct frame *frame)
{
	return frame->source == FRAME_UNNAMED || frame->source == FRAME_TABLE ||
	       frame->source == FRAME_AMBIGUOUS;
}

/* Edits the unwound frames, and returns why the result is truncated, if it is. */
enum cause ruby_stack_join(struct ruby *ruby, const struct snapshot *snapshot, GArray *frames,
			   enum cause truncation);
