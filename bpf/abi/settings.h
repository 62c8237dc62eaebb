/* What user space tells the BPF programs. */
#pragma once

#include "bpf/abi/probes.h"

#define CPUS_PER_RING 16
#define MAX_RINGS 16
#define MAX_SPARE_DRAFTS 32
#define KERNEL_NAME_SIZE 256

enum target_scope {
	SCOPE_PROCESSES,
	SCOPE_CGROUP,
	SCOPE_ALL,
};

enum target_start {
	TARGET_NOW = 1,
	TARGET_AFTER_EXEC, /* a command that still runs jitprof's own image */
};

/* One program image in one process: neither pid reuse nor exec keeps it. */
struct process_key {
	__u64 start_time; /* CLOCK_BOOTTIME */
	__u32 pid;	  /* in jitprof's PID namespace */
	__u32 exec_id;
};

struct process_settings {
	__u64 table_inode; /* kernel address; valid while user space holds the file open */
	__u64 announced_at;
	__u64 page_cost; /* nanoseconds, as BPF has measured them */
	__u64 table_id;
	__u32 ignored;
	__u32 can_wait; /* its samples need no early wake-up */
	struct probe_configs probes;
};

struct sample_counters {
	__u64 taken;
	__u64 lost;
	__u64 passed_over; /* of those taken: another sample counts for them */
	__u64 time_spent;  /* on the samples taken */
};

struct source_config {
	__u64 interval;	      /* between samples, in nanoseconds */
	__u64 discovery_only; /* the perf event only finds the processes */
	__u64 thins_events;   /* the perf event overflows at every event */
	__u64 option;	      /* the source's own */
};

/* Memory that a source's two halves share, in a layout of their own. */
struct source_state {
	__u64 words[8];
};
