/* Where one build of CPython keeps what jitprof reads. */
#pragma once

#include "user/runtime/interpreter/function_parts.h"
#include "user/runtime/interpreter/tls.h"

#define CPYTHON_CHECKS 7

/* These are offsets in bytes. A member that a version lacks is 0. */
struct cpython_layout {
	uint16_t minor;
	uint16_t is_free_threaded;

	uint16_t local_references;
	uint16_t shared_references;
	uint16_t object_type;
	uint16_t object_size; /* also the length of a string */
	uint16_t bytes_data;

	uint16_t text_state;
	uint16_t kind_bit; /* these three are masks in the state */
	uint16_t compact_bit;
	uint16_t ascii_bit;
	uint16_t ascii_data;
	uint16_t wide_data;

	uint16_t gil_holder; /* in _PyRuntime */
	uint16_t thread_id;
	uint16_t thread_frame;
	uint16_t thread_cframe; /* In 3.11 and 3.12, each call of the loop has a _PyCFrame. */
	uint16_t cframe_frame;
	uint16_t cframe_caller;

	uint16_t frame_code;
	uint16_t frame_caller;
	uint16_t frame_instruction; /* an index before 3.11, and a pointer since */
	uint16_t frame_owner;
	uint16_t frame_bytecode_index; /* Free threading copies the bytecode for each thread. */

	uint16_t code_first_line;
	uint16_t code_version;
	uint16_t code_file;
	uint16_t code_name;
	uint16_t code_lines;
	uint16_t code_bytecode;
	uint16_t code_bytecodes;
	uint16_t bytecodes_entries;

	/* From 3.13, _PyRuntime starts with offsets for debuggers, which must agree with ours. */
	struct {
		uint16_t position;
		uint16_t value;
	} checks[CPYTHON_CHECKS];
};

/* What the file tells. Addresses are those in the file. */
struct cpython_build {
	const struct cpython_layout *layout; /* NULL if the build is refused */
	struct mapped_file *file;	     /* which the runtime_set keeps open */
	char refusal[128];
	uint64_t runtime; /* _PyRuntime */
	uint64_t runtime_size;
	struct function_parts loop;
	struct function_part jit_entry; /* from 3.15; before that, the JIT generates it */
	struct tls_access thread_state; /* from 3.15; earlier versions have a pthread key */
};

struct cpython_build cpython_examine(struct mapped_file *file);

bool cpython_is_loop(const struct cpython_build *build, const struct frame *frame);

/* How much is copied, from the object's start. */
uint16_t cpython_frame_size(const struct cpython_layout *layout);
uint16_t cpython_code_size(const struct cpython_layout *layout);
