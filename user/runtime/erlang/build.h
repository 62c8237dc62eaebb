/* What an emulator's file tells. */
#pragma once

#include "user/runtime/erlang/layout.h"
#include "user/runtime/interpreter/function_parts.h"

enum erlang_variable {
	ERLANG_ATOMS,
	ERLANG_CODE_INDEX,
	ERLANG_DEBUGGER_LIST,
	ERLANG_FRAME_LAYOUT,
	ERLANG_PURGER,
	ERLANG_RANGES,
	ERLANG_SCHEDULER_KEY,
	ERLANG_VARIABLE_COUNT,
};

struct erlang_build {
	const struct erlang_layout *layout; /* NULL if it is refused */
	char refusal[128];
	const struct mapped_file *file;
	uint64_t variables[ERLANG_VARIABLE_COUNT];
	struct function_parts dirty_loop;  /* a dirty scheduler's */
	struct function_parts dirty_calls; /* which call a NIF or a BIF from there */
};

/* The addresses are those in the file. */
struct erlang_build erlang_examine(struct mapped_file *file);
