/* Finds the code at an address as the runtime's ExecutionManager does. */
#pragma once

#include "user/runtime/dotnet/modules.h"

enum code_kind {
	CODE_UNLISTED,
	CODE_STUB,
	CODE_JITTED,
	CODE_PRECOMPILED,
};

/* A method's code is in parts: its body, and then a funclet for each of its exception handlers. */
struct code_place {
	uint64_t start; /* of the part; it comes first, as it is a key */
	uint64_t size;
	enum code_kind kind;
	const char *stub_name;
	uint64_t heap;
	bool may_be_freed;
	uint64_t method; /* its MethodDesc, or 0 */
	uint64_t method_start;
	uint64_t method_size; /* or 0 */
	uint64_t unwind_info;
	uint64_t debug_info;	   /* or 0 */
	struct clr_module *module; /* whose image holds precompiled code */
};

/* Returns false if the runtime's structures cannot be read. */
bool code_map_find(struct clr *clr, uint64_t address, struct code_place *place);

/* Reads the code's unwind information, or any other bytes that go with it. */
bool code_place_read(struct clr *clr, const struct code_place *place, uint64_t address,
		     void *buffer, size_t size);
