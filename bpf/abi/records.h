/* What the BPF programs send: a header, and then sections in any order. */
#pragma once

#include "bpf/abi/settings.h"

#define STACK_PAGE_SIZE 4096ULL
#define STACK_MAX_PAGES 64 /* upward from the stack pointer */
#define STACK_TOP_PAGES 8  /* downward from the top, when the first part does not get there */
#define KERNEL_MAX_FRAMES 127
#define CHAIN_MAX_FRAMES 1024
#define CODE_WINDOW_SIZE 256
#define TASK_NAME_SIZE 16
#define SECTION_ALIGNMENT 8ULL

enum record_type {
	RECORD_SAMPLE,
	RECORD_PROCESS_SEEN, /* only tells that the process exists */
	RECORD_SOURCE,	     /* only the event source knows what it means */
};

enum record_flag {
	RECORD_NO_USER_STACK = 1 << 0, /* a kernel thread, or a task inside exec or exit */
	RECORD_DEGRADED = 1 << 1,      /* the ring was nearly full, so less was copied */
	RECORD_NEVER_EXECED = 1 << 2,  /* the process still runs its parent's image */
	RECORD_KERNEL_THREAD = 1 << 3,
	RECORD_HAS_WOKEN = 1 << 4, /* while its stack was being copied */
	RECORD_KERNEL_STACK_CUT = 1 << 5,
};

/* A perf map's length at one instant. */
struct table_stamp {
	__u64 size;
	__u64 table_id; /* 0 while no map is watched */
};

struct record {
	__u32 size; /* with the sections */
	__u16 type;
	__u16 flags;
	__u64 time;   /* CLOCK_MONOTONIC */
	__u64 weight; /* what it stands for, in the source's unit */
	struct process_key process;
	__u64 start_stack;
	__u64 root_inode;
	__u32 root_mount;
	__u32 tid;
	__u32 inner_pid;
	__u32 parent_pid;
	__u32 uid;
	__u32 samples; /* how many it counts as */
	char process_name[TASK_NAME_SIZE];
	char thread_name[TASK_NAME_SIZE];
	struct table_stamp stamp;
	struct table_stamp fork_stamp; /* of the parent's map; only in a process's first records */
};

enum section_kind {
	SECTION_KERNEL_STACK, /* addresses, the leaf first */
	SECTION_REGISTERS,    /* a thread_section */
	SECTION_CODE,	      /* a code_section */
	SECTION_STACK,	      /* a stack_section */
	SECTION_OTHER_STACK,  /* another: the stack's top, or a second stack */
	SECTION_CHAIN,	      /* chain_links */
	SECTION_SOURCE,
	SECTION_FIRST_PROBE, /* and one more for each probe_kind */
	SECTION_KINDS = SECTION_FIRST_PROBE + PROBE_KINDS,
};

struct section {
	__u32 kind;
	__u32 size; /* of what follows, without the padding up to SECTION_ALIGNMENT */
};

struct thread_section {
	__u64 stack_top;   /* 0 on a stack that is not the thread's own */
	__u64 registers[]; /* the kernel's struct pt_regs */
};

/* The code around the pc, which a JIT may replace before user space can read it. */
struct code_section {
	__u64 address;
	__u8 bytes[CODE_WINDOW_SIZE];
};

struct stack_section {
	__u64 address;
	__u8 page_was_read[STACK_MAX_PAGES + STACK_TOP_PAGES];
	__u8 bytes[];
};

struct chain_link {
	__u64 return_address;
	__u64 frame;
};
