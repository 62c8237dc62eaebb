/* Interpreters whose native frames stand where the functions that they run should be. */
#pragma once

#include "user/profile/profile.h"

struct interpreter {
	const char *runtime; /* as in struct runtime, if there is one for it */
	const char *language;
	/* A frame of one of these functions runs the language's code. */
	const char *loops[3];
	/* So does all that these call, and all code of these files; they outlast stripping. */
	const char *entries[6];
	const char *files[4]; /* the starts of their names */
	/* A table names what it interprets only under a part of the naming switch. */
	bool needs_whole_switch;
};

enum interpreter_role {
	ROLE_NONE,
	ROLE_ENTRY,
	ROLE_LOOP,
};

struct interpreter_part {
	uint8_t role;
	uint8_t interpreter; /* for interpreter_at */
};

const struct interpreter *interpreter_at(size_t index);

/* Tells which part of an interpreter a frame is, if any. */
struct interpreter_part interpreter_part_of(const struct module *module, const char *function);

#define INTERPRETER_COUNT 10
