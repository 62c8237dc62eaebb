/*
 * What jitprof knows about one language runtime. To add one, define a struct runtime in
 * user/runtime/NAME/NAME.c and give it a row in registry.c. Code that depends on the processor goes
 * in a subfolder such as x86_64/, behind the runtime's own processor.h. A runtime that writes a
 * perf map or a jitdump needs no function at all; mono/mono.c is an example. Its tiers and the
 * forms of its names are rows in resolve/names, and bpf/abi/probes.h tells of reads in BPF.
 *
 * One thread calls the functions, in this order:
 *
 * 1. When a process maps a new ELF file, `marker` or `recognises` finds the runtime in it, and
 *    `load` learns what the file alone can tell. That happens once, however many processes map it.
 * 2. `attach` makes the state for one process, which all the later functions are passed.
 * 3. `configure_probe` or `plan_reads` is asked before each batch of samples what BPF should read.
 * 4. For each sample, `begin_sample` is called once, and `step` is then offered the frames one by
 *    one, from the leaf. It can give several frames for one, with unwinder_add_frame. At last
 *    `end_sample` may edit the whole stack, as an interpreter does; see user/runtime/interpreter.
 *    Then `name_thread` is asked, also for a sample that was not unwound.
 * 5. Between samples, `forget` may be asked to empty the caches.
 * 6. `detach` frees the state when the process has gone, or before another attach.
 *
 * The process runs on while its samples are unwound. Its memory, which is read through
 * user/process/memory.h, may hold anything, and any read may fail.
 */
#pragma once

#include "user/process/memory.h"
#include "user/runtime/allocations.h"
#include "user/runtime/interpreter/plan.h"
#include "user/unwind/unwinder.h"

struct variable {
	const char *name;
	const char *value; /* NULL for the path of jitprof's private directory */
};

/* This makes a command that jitprof starts write a table. All but the variables is optional. */
struct environment_switch {
	struct variable variables[2];
	/* This is false if the switch could stop the command, or undo what the user asked. */
	bool (*suits)(char *const *command);
	/* The variable that moves the runtime's files out of TABLE_DIRECTORY. */
	const char *directory_variable;

	/* Regular expressions that tell its files: for the writer's mappings, or for the name. */
	const char *writer_pattern;
	const char *file_pattern;
	/* With this among its arguments, a process would have written them anyway. */
	const char *flag;
};

/* All but the name is optional. */
struct runtime {
	const char *name;
	/* The runtime is in any ELF file that exports this symbol, or that it recognises. */
	const char *marker;
	bool (*recognises)(const struct mapped_file *file);
	/* Having this runtime does not make a process a JIT process. */
	bool may_not_generate_code;

	/* This tells the user how to have a table written. */
	const char *naming_switch;
	struct environment_switch environment;
	/* With false and no error, it is asked again at the next batch. */
	bool (*ask_for_table)(void *state, GError **error);
	/* This tells why a frame may have no name although no switch is lacking. */
	const char *unnamed_frame_hint;

	/* The result is one block for g_free. `attach` copies from it, as it may be loaded anew. */
	void *(*load)(struct mapped_file *file);
	void *(*attach)(struct process *process, const struct mapping *mapping, const void *loaded);
	void (*detach)(void *state); /* needed with `attach` */
	/* The configuration starts as zeros. The result is false while there is nothing to read. */
	bool (*configure_probe)(void *state, struct process *process, struct probe_config *config);
	enum probe_kind probe; /* in bpf/runtime; its output is in snapshot->probed */
	/* The probe wakes user space for code that is new, so other samples can wait. */
	bool probe_tells_of_new_code;
	/* An interpreter needs no probe of its own. It adds no steps while there is nothing to
	 * read. */
	void (*plan_reads)(void *state, struct plan_builder *plan);
	/* The names that were given to the frames of the last sample may be freed now. */
	void (*begin_sample)(void *state, const struct snapshot *snapshot);
	step_function *step;
	/* This is passed the frames, leaf first, and why they are truncated. It returns that anew.
	 */
	enum cause (*end_sample)(void *state, const struct snapshot *snapshot, GArray *frames,
				 enum cause truncation);
	/* The result lasts until the next sample. NULL keeps the kernel's name, of 15 bytes. */
	const char *(*name_thread)(void *state, const struct snapshot *snapshot,
				   const char *kernel_name);
	void (*forget)(void *state);
	/* Only a runtime that is named from its memory has this. It returns NULL if that works. */
	const char *(*why_unreadable)(void *state);

	/* This tells the user how to get exact frames in place of [inlined]. */
	const char *precision_switch;
	/* New code then records what it inlines. Unless forced, the runtime's own options win. */
	void (*ask_for_precision)(void *state, bool is_forced);
	bool (*is_precise)(void *state);

	const struct allocation_ops *allocations;

	const struct heap_tracker *heap_tracker; /* for -e heap; see heap_tracker.h */
};

struct file_runtime {
	uint64_t file_id;	       /* when it was looked at */
	const struct runtime *runtime; /* or NULL */
	void *loaded;
};

/* Returns NULL until file_runtime_set has been called. */
const struct file_runtime *file_runtime_get(struct mapped_file *file);

/* Notes which runtime is in a file, if any, and loads it. */
void file_runtime_set(struct mapped_file *file, const struct runtime *runtime);

bool frame_is_in_runtime(const struct frame *frame, const struct runtime *runtime);

/* Some JITs run all functions in one native frame. This adds it, and a gap as its caller. */
void mark_missing_callers(struct unwinder *unwinder, struct frame *frame);

bool command_mentions(char *const *command, const char *text);

/* Only a regular file is searched. Closes path_fd, which is from O_PATH and may be -1. */
bool file_contains(int path_fd, const char *text);
