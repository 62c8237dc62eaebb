/* The runtimes that one process has. */
#pragma once

#include "user/runtime/runtime.h"

/* A JVM may embed Python, and PostgreSQL may embed V8. */
#define MAX_RUNTIMES_IN_PROCESS 4

#define UNKNOWN_RUNTIME_ADVICE                                                                     \
	"have its runtime list all of its code in /tmp/perf-PID.map, or in a jitdump"

struct runtime_instance {
	const struct runtime *runtime;
	void *state;
	struct mapped_file *file;
};

/* The main runtime comes first. */
struct runtime_set {
	struct process *process;
	struct runtime_instance instances[MAX_RUNTIMES_IN_PROCESS];
	size_t count;
	uint64_t checked_version; /* of the mappings */
};

/* Looks at the files that were mapped since the last call. */
void runtime_set_detect(struct runtime_set *set, struct process *process);
void runtime_set_clear(struct runtime_set *set);
void runtime_set_forget(struct runtime_set *set);

/* Returns NULL if the set is empty. */
const struct runtime *runtime_set_main(const struct runtime_set *set);

/* Runs the unwinder with their help, within the reads of one sample. */
enum cause runtime_set_unwind(struct runtime_set *set, struct unwinder *unwinder,
			      struct process *process, const struct snapshot *snapshot);

/* Names a sample's thread, whether or not it was unwound. The result lasts until the next. */
const char *runtime_set_name_thread(const struct runtime_set *set, const struct snapshot *snapshot,
				    const char *kernel_name);

void runtime_set_configure_probes(struct runtime_set *set, struct process *process,
				  struct probe_configs *probes);

/* Tells whether the main runtime's code is being named from the process's memory. */
bool runtime_set_reads_names(const struct runtime_set *set);

void runtime_set_ask_for_precision(struct runtime_set *set, bool is_forced);

/* Tells whether any of the process's tables has an entry. */
bool has_listed_code(const struct process *process);

/* Returns the switch that would name the process's code, or NULL if there is none left to turn. */
char *runtime_set_advise(const struct runtime_set *set, const struct process *process);

/* Tells whether the process has a table, a JIT runtime, or executable memory that no ELF file
 * backs. */
bool is_jit_process(const struct runtime_set *set, struct process *process);
