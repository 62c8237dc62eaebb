#include "user/runtime/registry.h"

#include "resolve/elf/symbols_by_name.h"

/* A row NAME stands for the NAME_runtime that user/runtime/NAME/ defines. */
/* clang-format off */
#define RUNTIMES(ROW) \
	ROW(hotspot) \
	ROW(v8) \
	ROW(dotnet) \
	ROW(mono) \
	ROW(bun) \
	ROW(deno) \
	ROW(erlang) \
	ROW(julia) \
	ROW(pypy) \
	ROW(luajit) \
	ROW(ruby) \
	ROW(php) \
	ROW(postgresql) \
	ROW(cpython) \
	ROW(go)
/* clang-format on */

#define DECLARE(name) extern const struct runtime name##_runtime;
#define ADDRESS(name) &name##_runtime,

RUNTIMES(DECLARE)

static const struct runtime *const runtimes[] = { RUNTIMES(ADDRESS) NULL };

const struct runtime *runtime_at(size_t index)
{
	return runtimes[index];
}

size_t runtime_index(const struct runtime *runtime)
{
	size_t index = 0;

	while (runtimes[index] && runtimes[index] != runtime)
		index++;
	return index;
}

const struct runtime *runtime_recognise(const struct mapped_file *file)
{
	const char *markers[G_N_ELEMENTS(runtimes)] = { NULL };
	const struct runtime *marked[G_N_ELEMENTS(runtimes)] = { NULL };
	size_t count = 0;

	for (size_t i = 0; runtimes[i]; i++) {
		if (!runtimes[i]->marker)
			continue;
		marked[count] = runtimes[i];
		markers[count++] = runtimes[i]->marker;
	}

	const struct runtime *found = marked[elf_first_export(file->elf, markers)];

	for (size_t i = 0; !found && runtimes[i]; i++) {
		if (runtimes[i]->recognises && runtimes[i]->recognises(file))
			found = runtimes[i];
	}
	return found;
}

const char *const *runtime_directory_variables(void)
{
	static const char *variables[G_N_ELEMENTS(runtimes)];
	size_t count = 0;

	for (size_t i = 0; runtimes[i]; i++) {
		if (runtimes[i]->environment.directory_variable)
			variables[count++] = runtimes[i]->environment.directory_variable;
	}
	return variables;
}
