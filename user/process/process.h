/* One program image in one process, and safe access to its files in /proc. */
#pragma once

#include "resolve/base/cpu_budget.h"
#include "user/process/address_space.h"
#include "user/process/target_root.h"

/* What the kernel said of a process at a sample. It stays true after the process has gone. */
struct process_facts {
	uint64_t start_time; /* CLOCK_BOOTTIME */
	uint64_t start_stack;
	struct root_identity root;
	uint32_t exec_id;
	uint32_t inner_pid;
	uint32_t parent_pid;
	uint32_t uid;
	bool never_execed;
	char name[16];
};

/* Shared by all processes. */
struct process_caches {
	struct file_cache *files;
	GHashTable *roots;
	struct target_root *own_root; /* for processes that are gone before they are seen */
	GHashTable *map_lengths;      /* see remember_length */
	struct cpu_budget table_reading;
	const char *const *map_variables;
};

struct process {
	uint32_t pid;
	uint64_t born_at;   /* the fork or exec, CLOCK_MONOTONIC; 0 if before the recording */
	uint64_t ended_at;  /* 0 while it runs */
	bool was_replaced;  /* by an exec, or by another process with its pid */
	bool follows_a_jit; /* the image before the exec had generated code of its own */
	struct process_facts facts;
	bool is_identified;
	struct process *parent; /* that it was forked from, as long as it runs the same image */

	struct address_space space;
	bool needs_scan;
	uint64_t last_uncrowded_at; /* when it last had an ordinary number of mappings */
	uint64_t mappings_version;  /* changes with every new mapping, but for a storm of them */

	struct process_caches *caches;
	struct target_root *root;
	int memory_fd;
	int pagemap_fd;
	bool has_read_limit;
	size_t read_count;
	struct mapped_file *remote_file; /* one that it maps, if any: reading its memory can hang */
	struct jit_tables *tables;	 /* made on demand, and freed as an attachment */
	char *cgroup;
	GPtrArray *warnings;
	/* Other modules keep their state here, under keys of their own. It goes with the process.
	 */
	GData *attachments;
};

/* The variables, which may be NULL, name further directories to look for perf maps in. */
struct process_caches *process_caches_new(const char *const *map_variables);
void process_caches_free(struct process_caches *caches);

struct process *process_new(uint32_t pid, struct process_caches *caches);
struct process *process_ref(struct process *process);
void process_unref(struct process *process);

/* Takes the facts from /proc, for a process that has not been sampled. */
bool process_identify(struct process *process);

/* Both go by the facts. The start is on CLOCK_MONOTONIC, and can be negative after a suspend. */
int64_t process_started_at(const struct process *process);
uint64_t process_age(const struct process *process);

/* Opens a file in /proc/PID, or returns -1. It is never that of a later image with the same pid. */
int process_open_proc(struct process *process, const char *name, int flags);

/* Returns the offsets of its time namespace, or jitprof's own once the process has gone. */
struct clock_offsets process_clock_offsets(struct process *process);

/* These return the value that the process started with, or else 0 or NULL. */
uint64_t process_getauxval(struct process *process, uint64_t type);
char *process_getenv(struct process *process, const char *name);

/* Keeps a sentence for the user, once. */
void process_warn(struct process *process, const char *format, ...) G_GNUC_PRINTF(2, 3);
