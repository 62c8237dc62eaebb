/*
 * An interpreter keeps its frames off the native stack, and overwrites them within microseconds.
 * So user space gives each process a read plan, which BPF follows at each sample. A plan is a list
 * of steps over a few variables. It can only read, and it ends when it has used up its limits.
 */
#pragma once

#include <linux/types.h>

#define PLAN_MAX_STEPS 240
#define PLAN_VARIABLES 16
#define PLAN_MAX_COPY_SIZE 2048ULL
/* These three are for one sample. */
#define PLAN_MAX_READS 4096 /* eight other steps in a row count as one */
#define PLAN_MAX_OUTPUT_SIZE (128 * 1024ULL)
#define PLAN_MAX_FAULTS 64

/* No step may change these. */
enum plan_fixed_variable {
	PLAN_ZERO,
	PLAN_THREAD_POINTER,
	PLAN_FIRST_VARIABLE,
};

/* `a` and `b` stand for the variables that a step names, and `n` for its number. */
enum plan_operation {
	PLAN_SET,	  /* a = b + n */
	PLAN_SET_HIGH,	  /* a = (n << 32) | the low half of b */
	PLAN_ADD,	  /* a += b << n */
	PLAN_SUBTRACT,	  /* a -= b */
	PLAN_SHIFT_RIGHT, /* a >>= b */
	PLAN_AND,	  /* a = b & n */
	PLAN_REGISTER,	  /* a = word n of the thread's registers, as the kernel has saved them */
	PLAN_LOAD,	  /* a = the word at b + n, or 0 */
	PLAN_FIELD,	  /* a = the word at offset n of the latest copy, or 0 if that failed */
	PLAN_COPY,	  /* copies a + size bytes at b + n */
	PLAN_NOTE,	  /* gives user space b, as a copy from the address NOTE_ADDRESS(n) */
	PLAN_RETRY,	  /* has a waiting thread sampled anew next time, even if it has not run */
	PLAN_IF_EQUAL,	  /* goes to step n if a == b */
	PLAN_IF_UNEQUAL,  /* likewise */
	PLAN_IF_BELOW,	  /* likewise, without signs */
	PLAN_IF_NOT_BELOW,
	PLAN_IF_SEEN, /* goes to step n if such a step has lately had this a, in this sample */
};

struct plan_step {
	__u8 operation;
	__u8 a : 4;
	__u8 b : 4;
	__u16 size;
	__s32 n;
};

struct read_plan {
	__u64 length;
	struct plan_step steps[PLAN_MAX_STEPS];
};

#define COPY_ADDRESS_BITS 52
#define NOTE_ADDRESS(key) ((1ULL << COPY_ADDRESS_BITS) - 1 - (__u32)(key))

/* The output is a list of these, each followed by its bytes, and by padding up to a word. */
struct copy_header {
	__u64 address : COPY_ADDRESS_BITS;
	__u64 size : 64 - COPY_ADDRESS_BITS;
};
