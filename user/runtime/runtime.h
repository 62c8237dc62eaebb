/* What jitprof knows about one language runtime. */
#pragma once

#include "user/unwind/unwinder.h"

struct runtime {
	const char *name;
	/* The runtime is in any ELF file that exports a symbol which starts with this. */
	const char *marker;

	/* The rest is optional. attach gives the state that the others are passed. */
	void *(*attach)(struct process *process, const struct mapping *mapping);
	void (*detach)(void *state);
	step_function *step;
	/* What would give this process better names or stacks, or NULL. */
	char *(*advise)(void *state, struct process *process);
};

/* A process's runtime, once one has been found. */
struct runtime_instance {
	const struct runtime *runtime;
	void *state;
	uint64_t checked_version; /* of the mappings */
};

/* Looks at the files that were mapped since the last call, unless a runtime is known already. */
void runtime_detect(struct runtime_instance *instance, struct process *process);
void runtime_detach(struct runtime_instance *instance);

/* Its step is NULL if the runtime has no part in unwinding. */
struct stepper runtime_stepper(const struct runtime_instance *instance);

/* What would give the process better names or stacks, or NULL. */
char *runtime_advise(const struct runtime_instance *instance, struct process *process);

/* Whether it has a table, a known runtime, or executable memory that no ELF file backs. */
bool is_jit_process(const struct runtime_instance *instance, struct process *process);
