/* A copy of /proc/kallsyms. Reading it takes about 0.1 s, so only older kernels need one. */
#pragma once

#include "resolve/base/base.h"

#define KALLSYMS_PATH "/proc/kallsyms"

struct kernel_symbol {
	uint64_t address; /* 0 where the host hides addresses */
	const char *name;
	const char *module; /* "[name]", or "" for the kernel's own */
	char type;	    /* as nm has it: T is a global function, and t a static one */
};

struct kernel_symbols {
	GArray *sorted; /* empty if the file could not be read */
	char *text;
	uint64_t read_at;
};

struct kernel_symbols kernel_symbols_read(const char *path);
void kernel_symbols_clear(struct kernel_symbols *symbols);

#define autofree_symbols __attribute__((cleanup(kernel_symbols_clear)))

/* These give NULL if there is none. */
const struct kernel_symbol *kernel_symbol_named(const struct kernel_symbols *symbols,
						const char *name);
const struct kernel_symbol *kernel_function_at(const struct kernel_symbols *symbols,
					       uint64_t address);

uint64_t kernel_symbol_end(const struct kernel_symbols *symbols,
			   const struct kernel_symbol *symbol);
