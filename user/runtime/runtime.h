/* What jitprof knows about language runtimes, and which of them a process has. */
#pragma once

#include "bpf/abi/alloc.h"
#include "user/runtime/switches.h"
#include "user/unwind/unwinder.h"

/* A JVM may embed Python, and PostgreSQL may embed V8. */
#define MAX_RUNTIMES_IN_PROCESS 4

#define UNKNOWN_RUNTIME_ADVICE                                                                     \
	"have its runtime list all of its code in /tmp/perf-PID.map, or in a jitdump"

#define MAX_UPROBES 4

struct uprobe_symbol {
	const char *name;
	enum uprobe_kind kind;
};

/* All but the name is optional. */
struct runtime {
	const char *name;
	/* It is in any ELF file that exports this symbol, or that it recognises. */
	const char *marker;
	bool (*recognises)(const struct mapped_file *file);
	/* Having it does not make a process a JIT process. */
	bool may_not_generate_code;

	/* What makes it write a table. */
	const char *naming_switch;
	/* The same, where it depends on the build. */
	const char *(*naming_switch_of)(const struct mapped_file *file);
	struct environment_switch environment;
	bool (*ask_for_table)(struct process *process, GError **error);
	/* It generates no code but what its switch makes it list. */
	bool generates_code_only_for_table;

	/* attach gives the state that the others are passed. */
	void *(*attach)(struct process *process, const struct mapping *mapping);
	void (*detach)(void *state);
	/* Empties its caches, between samples. */
	void (*forget)(void *state);
	step_function *step;
	/* Its probe in bpf/runtime. False while there is nothing to read. The configuration is
	 * zeroed. */
	bool (*configure_probe)(void *state, struct process *process, struct probe_config *config);
	enum probe_kind probe;
	/* The probe wakes user space for code that is new, so other samples can wait. */
	bool probe_tells_of_new_code;
	/* For a runtime whose code is named from its memory: why that does not work, or NULL. */
	const char *(*obstacle)(void *state);
	/* Why a frame may have no name although no switch is lacking. */
	const char *cause_of_gaps;
	/* What gives it exact frames in place of [inlined]. */
	const char *precision_switch;
	/* Has it record what it inlines in all new code. Unless forced, its own options win. */
	void (*ask_for_precision)(void *state, bool is_forced);
	/* Whether it does so already. */
	bool (*is_precise)(void *state);

	/* For -e alloc: a row for each kind of build, used only whole; then an empty one. */
	const struct uprobe_symbol (*uprobes)[MAX_UPROBES];
	/* NULL if it cannot be told. */
	char *(*name_class)(void *state, struct bytes class);
};

struct runtime_instance {
	const struct runtime *runtime;
	void *state;
	struct mapped_file *file;
};

/* The runtimes of one process, the main one first. */
struct runtime_set {
	struct runtime_instance instances[MAX_RUNTIMES_IN_PROCESS];
	size_t count;
	uint64_t checked_version; /* of the mappings */
};

/* Each runtime that jitprof knows, and then NULL. */
const struct runtime *runtime_at(size_t index);

/* Looks at the files that were mapped since the last call. */
void runtime_set_detect(struct runtime_set *set, struct process *process);
void runtime_set_clear(struct runtime_set *set);
void runtime_set_forget(struct runtime_set *set);

/* NULL if it is empty. */
const struct runtime *runtime_set_main(const struct runtime_set *set);
struct stepper runtime_set_stepper(struct runtime_set *set);

void runtime_set_configure_probes(struct runtime_set *set, struct process *process,
				  struct probe_configs *probes);

/* The class of an allocation, from what BPF has read of it; NULL if it cannot be told. */
char *runtime_set_name_class(const struct runtime_set *set, struct bytes class);

/* Whether the main runtime's code is being named from the process's memory. */
bool runtime_set_reads_names(const struct runtime_set *set);

void runtime_set_ask_for_precision(struct runtime_set *set, bool is_forced);

/* NULL if it has none. */
const char *runtime_naming_switch(const struct runtime_instance *instance);

/* Whether any of its tables has an entry. */
bool has_listed_code(const struct process *process);

/* The switch that would name the process's code, or NULL if there is none left to turn. */
char *runtime_set_advise(const struct runtime_set *set, const struct process *process);

/* Whether it has a table, a JIT runtime, or executable memory that no ELF file backs. */
bool is_jit_process(const struct runtime_set *set, struct process *process);
