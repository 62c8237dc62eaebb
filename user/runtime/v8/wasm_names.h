/* The names in a WebAssembly module's binary, from its "name" section. */
#pragma once

#include "user/process/memory.h"

struct wasm_names {
	char *module;	       /* or NULL */
	GHashTable *functions; /* by index */
	size_t size;	       /* in bytes */
};

/* A module with no such section, or with a damaged one, has fewer names or none. */
struct wasm_names wasm_names_read(struct process *process, uint64_t binary, uint64_t size);
void wasm_names_clear(struct wasm_names *names);
