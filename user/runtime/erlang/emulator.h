/* One running emulator, and the terms in its memory. */
#pragma once

#include "user/process/memory.h"
#include "user/runtime/erlang/build.h"
#include "user/runtime/interpreter/pthread_keys.h"

#define ERLANG_NAME "erlang"
#define NO_EPOCH UINT64_MAX

struct emulator {
	struct process *process;
	const struct erlang_layout *layout;
	uint64_t variables[ERLANG_VARIABLE_COUNT]; /* their addresses in the process */
	struct pthread_keys keys;
};

/* Returns 0 if the word cannot be read. */
uint64_t emulator_word(const struct emulator *emulator, uint64_t address);

/*
 * Only one Erlang process frees code, so the count of that one's reductions tells of every purge.
 * Throughout one epoch, an address in a module keeps its meaning.
 */
uint64_t emulator_epoch(const struct emulator *emulator);

/* Both return UTF-8, or NULL for another kind of term. Atoms are never freed. */
char *emulator_atom(const struct emulator *emulator, uint64_t term);
char *emulator_string(const struct emulator *emulator, uint64_t term);
