/* What the BPF programs and user/capture agree on. */
#pragma once

#include "bpf/probes.h"

#define STACK_PAGE_SIZE 4096ULL
#define STACK_MAX_PAGES 64 /* upward from sp */
#define STACK_TOP_PAGES 8  /* downward from the top, when the first part does not get there */
#define PROBED_PAGES 6	   /* of probed_frames */
#define KERNEL_MAX_FRAMES 127
#define CHAIN_MAX_FRAMES 1024
#define CODE_WINDOW_SIZE 256
#define TASK_NAME_SIZE 16
#define KERNEL_NAME_SIZE 256
#define CPUS_PER_RING 16
#define MAX_RINGS 16
#define SPARE_V8_WALKS 64
#define CLASS_NAME_SIZE 1016
#define HOOK_KIND_BITS 8 /* of a uprobe's cookie; the process's exec_id is above them */

enum target_scope {
	SCOPE_PROCESSES,
	SCOPE_CGROUP,
	SCOPE_ALL,
};

enum target_start {
	TARGET_NOW = 1,
	TARGET_AFTER_EXEC, /* a command that still runs jitprof's own image */
};

enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_SLEEPING,
	THREAD_IN_IO,
};

/* One program image in one process: neither pid reuse nor exec keeps it. */
struct process_key {
	__u64 start_time; /* CLOCK_BOOTTIME */
	__u32 pid;	  /* in jitprof's PID namespace */
	__u32 exec_id;
};

struct process_settings {
	__u64 table_inode; /* kernel address; valid while user space holds the file open */
	__u64 reminded_at;
	__u64 table_id;
	__u32 ignored;
	__u32 can_wait; /* its samples need no early wake-up */
	struct runtime_probe probe;
};

/* The order of the kernel's struct pt_regs, which is ABI. */
struct user_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

enum sample_flag {
	SAMPLE_NO_USER_STACK = 1 << 0, /* a kernel thread, or a task inside exec or exit */
	SAMPLE_DEGRADED = 1 << 1,      /* the ring was nearly full, so less was copied */
	SAMPLE_REMINDER = 1 << 2,      /* not a sample: it only tells of the process */
	SAMPLE_NEVER_EXECED = 1 << 3,  /* the process still runs its parent's image */
	SAMPLE_KERNEL_THREAD = 1 << 4,
	SAMPLE_HAS_PROBED_WORD = 1 << 5,
	SAMPLE_AWAITS_CLASS = 1 << 6,	/* of an object that is not there yet */
	SAMPLE_IS_CLASS = 1 << 7,	/* not a sample: the class that one awaits */
	SAMPLE_TOO_FREQUENT = 1 << 8,	/* the hooks are slowing the thread down */
	SAMPLE_OF_NEW_PROCESS = 1 << 9, /* which has no settings yet */
	SAMPLE_IS_ALLOCATION = 1 << 10,
	SAMPLE_HAS_WOKEN = 1 << 11, /* while its stack was being copied */
	SAMPLE_KERNEL_STACK_CUT = 1 << 12,
};

/* A perf map's length at one instant. */
struct table_stamp {
	__u64 size;
	__u64 table_id; /* 0 while no map is watched */
};

struct chain_link {
	__u64 return_address;
	__u64 frame;
};

struct allocation {
	__u64 object_size;
	__u64 allocator;  /* with the thread, it has at most one sample that awaits a class */
	__u64 sampled_at; /* the time of that sample */
	struct v8_class v8_class;
};

struct sample_event {
	__u64 time;   /* CLOCK_MONOTONIC */
	__u64 period; /* what it stands for: nanoseconds, events or bytes */
	struct process_key process;
	__u64 start_stack;
	__u64 root_inode;
	__u32 root_mount;
	__u32 tid;
	__u32 inner_pid;
	__u32 parent_pid;
	__u32 uid;
	__u32 flags;
	char process_name[TASK_NAME_SIZE];
	char thread_name[TASK_NAME_SIZE];

	struct table_stamp stamp;
	struct table_stamp fork_stamp; /* of the parent's map; only in a process's first samples */

	__u32 probed_word;
	__u32 kernel_depth;
	union {
		__u64 kernel_frames[KERNEL_MAX_FRAMES];
		char class_name[CLASS_NAME_SIZE]; /* of an allocation in HotSpot */
	};
	__u64 state;
	struct allocation allocation;
	struct go_stacks go;

	struct user_registers registers;

	/* The code around the pc, which a JIT may replace before user space can read it. */
	__u64 code_address; /* 0 if unread */
	__u8 code[CODE_WINDOW_SIZE];

	__u64 stack_top;   /* 0 for a foreign stack */
	__u64 low_address; /* of the first low_pages pages of the payload */
	__u64 top_address; /* of the top_pages that follow: the stack's top, or a second stack */
	/*
	 * Only these bytes of the low pages are copied, and those of the first page go to its
	 * start. In the records that user/capture hands on, the payload has no gaps.
	 */
	__u32 used_from;
	__u32 used_to;
	__u16 low_pages;
	__u16 top_pages;
	__u16 probed_frames; /* in the payload, after the pages */
	__u16 chain_depth;   /* with --unwind fp, the payload is this many chain_links */
	__u8 page_was_read[STACK_MAX_PAGES + STACK_TOP_PAGES];
	__u8 payload[];
};

struct sample_counters {
	__u64 taken;
	__u64 lost;
	__u64 time_spent; /* on the samples taken */
};

/* Stands for a sample of a thread that has not run since its last one. */
struct repeat_event {
	__u32 pid;
	__u32 tid;
};

/* One look at every thread that is off its CPU. */
struct thread_pass {
	__u64 number; /* the first only finds the processes */
	__u64 time;
	__u64 weight;	   /* the nanoseconds that it stands for */
	__u64 own_weight;  /* the same for a thread that has had to give its CPU to the pass */
	__u64 epoch;	   /* no sample from another is repeated */
	__u32 pid;	   /* the process that is being visited, or 0 for all */
	__u32 has_drained; /* since the ring was last found too full */
};
