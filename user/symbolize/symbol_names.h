/* What the symbols of a file are called in profiles. Each is demangled once, for all profiles. */
#pragma once

#include "user/process/mapped_file.h"
#include "user/profile/profile.h"

struct symbol_name {
	const char *name;
	const char *raw_name;
	const struct tier *tier; /* if it is a runtime's builtin, which counts as generated code */
	/* The symbolizer notes here what it has last made of it. */
	uint64_t generation;
	uint32_t function;
};

/* The symbol must have a name. The result is valid until the next call. */
struct symbol_name *symbol_name_of(struct mapped_file *file, const struct native_symbol *symbol);
