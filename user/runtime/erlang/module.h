/*
 * A block of generated code, which is a module or the emulator's own stubs. Its bytes are copied
 * once, so its functions can be named after it has been purged.
 */
#pragma once

#include "user/runtime/erlang/emulator.h"
#include "user/runtime/erlang/processor.h"

#define MAX_MODULE_SIZE (256 * MIB)

struct beam_function {
	uint64_t start;
	uint64_t body; /* after what is not code */
	uint64_t end;
	uint32_t index; /* in its module's tables */
	bool is_stub;
	char *name;	/* NULL until it has a site */
	char *raw_name; /* or NULL */
	GArray *states; /* or NULL */
};

struct beam_module {
	uint64_t start;
	struct bytes bytes;
	GArray *functions; /* by address, with no gaps */
	GHashTable *sites; /* by address */
	GPtrArray *files;  /* by the number that a location has */
	uint64_t md5;	   /* its address */
	uint64_t epoch;	   /* one in which it was loaded */
};

/* Copies the bytes, and leaves the functions to the caller. Returns NULL on failure. */
struct beam_module *beam_module_new(const struct emulator *emulator, uint64_t start, uint64_t size);
void beam_module_free(struct beam_module *module);

/* Returns NULL unless a module's header is at the start. */
struct beam_module *beam_module_read(const struct emulator *emulator, uint64_t start,
				     uint64_t size);

/* The result is empty if the address is outside. */
struct bytes beam_module_bytes_from(const struct beam_module *module, uint64_t address);

/* Returns NULL if the address is in none. */
struct beam_function *beam_module_function_at(const struct beam_module *module, uint64_t address);

/* The address must be in the function. The result is NULL if its name cannot be read. */
const struct inline_chain *beam_module_site(struct beam_module *module,
					    const struct emulator *emulator,
					    struct beam_function *function, uint64_t address);

struct stack_state beam_module_state_at(const struct beam_module *module,
					struct beam_function *function, uint64_t address,
					bool has_frame_pointers);

/* Names a function by its MFA. The raw name is Erlang's form, or NULL if the name is that too. */
char *beam_mfa_name(const struct emulator *emulator, struct bytes mfa, char **raw_name);
