/* The managed code that has been seen, with its names and its unwind information. */
#pragma once

#include "user/runtime/dotnet/code_map.h"
#include "user/runtime/dotnet/methods.h"
#include "user/unwind/frame.h"

/*
 * Dynamic methods and collectible assemblies are freed, and other code takes their addresses. A
 * lease is the time through which one of them is known to have been where it is.
 */
struct lease {
	uint64_t identity;
	uint64_t address; /* in its code */
	uint64_t first_seen_at;
	uint64_t checked_at;
	bool has_ended;
};

struct managed_code {
	struct code_place place;
	struct method_names names;
	const struct tier *tier;
	struct lease *lease; /* NULL if it is never freed */
	struct bytes unwind_info;
	struct method_source source;
	GArray *il_bounds; /* or NULL */
};

/* Returns the code that is at the address now, or NULL if that cannot be read. */
struct managed_code *code_find(struct clr *clr, uint64_t address);
void code_free(struct managed_code *code);

/* Tells whether the code has lasted from when it was read until the current sample. */
bool code_has_lasted(struct clr *clr, const struct managed_code *code);

/* If the code was first seen after the current sample, other code may have been there then. */
static inline bool code_may_be_newer(const struct clr *clr, const struct managed_code *code)
{
	return code->lease && code->lease->first_seen_at > clr->sample_time;
}

/* Returns 0 if the line is not known. */
uint32_t code_line_at(const struct managed_code *code, uint64_t address);
