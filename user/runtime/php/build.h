/* What the file that holds PHP tells of it. All addresses are in the file. */
#pragma once

#include "user/runtime/interpreter/function_parts.h"
#include "user/runtime/php/layout.h"

#define PHP_LOOP_NAME "execute_ex"

struct php_build {
	const struct php_layout *layout; /* or NULL, with a refusal */
	char refusal[128];
	uint64_t globals;
	struct function_parts loop;
	struct function_parts fiber_root;
	/* These go from one chain of frames to another, and are for a moment between the two. */
	struct function_parts switches;
};

struct php_build php_examine(struct mapped_file *file);
