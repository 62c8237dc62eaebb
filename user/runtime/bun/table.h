/* Finds Bun, and has it write its jitdump. That is the same on every processor. */
#pragma once

#include "user/runtime/runtime.h"

bool bun_recognises(const struct mapped_file *file);
bool bun_knows_switch(char *const *command);

/* clang-format off */
#define BUN_TABLE_FIELDS \
	.name = "jsc", \
	.recognises = bun_recognises, \
	.naming_switch = "start Bun with BUN_JSC_useJITDump=1, which names the functions that it compiles", \
	.environment = { \
		.variables = { { "BUN_JSC_useJITDump", "1" } }, \
		.suits = bun_knows_switch, \
		.directory_variable = "TMPDIR", \
		.file_pattern = "^jit-[0-9]+-[0-9]", \
	}
/* clang-format on */
