/* arm64. */
#pragma once

#include "bpf/base/base.bpf.h"
#include "vmlinux/aarch64.h"

/* There is none, but probes read the two words below a frame record, which may lie at sp. */
#define RED_ZONE_SIZE 16
#define USER_ADDRESS_BITS 48
#define PSTATE_EXCEPTION_LEVEL 0xc
#define PSTATE_32_BIT 0x10

/* The start of the kernel's struct pt_regs, which is ABI up to pstate. */
struct user_registers {
	__u64 x[29];
	__u64 fp, lr, sp, pc, pstate;
	__u64 orig_x0, syscallno;
};

struct arguments {
	__u64 at[5];
};

static __always_inline struct arguments
arguments_in(const volatile struct user_registers *registers)
{
	return (struct arguments){ { registers->x[0], registers->x[1], registers->x[2],
				     registers->x[3], registers->x[4] } };
}

static __always_inline bool has_interrupted_kernel(const struct bpf_perf_event_data *context)
{
	__u64 pstate = ((const struct user_registers *)context)->pstate;

	return (pstate & PSTATE_EXCEPTION_LEVEL) && !(pstate & PSTATE_32_BIT);
}

/* A process sets its first thread's by itself, and the kernel learns of it at the next switch. */
static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	const struct thread_struct___aarch64 *thread = (const void *)&task->thread;

	return TASK_READ(thread, uw.tp_value);
}

#define SIGNAL_FRAME_PLACES 256 /* wide vectors make the frame longer */
#define SIGNAL_FRAME_ALIGNMENT 16ULL
#define SMALLEST_SIGNAL_FRAME (4688 + 16) /* with the frame record above it */
#define SIGNAL_FRAME_SP 560
#define SIGNAL_FRAME_FPU_STATE 592
#define FPU_STATE_HEADER (528ULL << 32 | 0x46508001) /* its size, and FPSIMD_MAGIC */

/* If the word at check_address is `expected`, the interrupted stack pointer is at sp_address. */
struct signal_frame_place {
	__u64 check_address;
	__u64 expected;
	__u64 sp_address;
};

/* The frame is at the top of an alternate stack. Its size varies, so a header in it finds it. */
static __always_inline struct signal_frame_place signal_frame_place(__u64 top, __u64 index)
{
	__u64 frame = (top & -SIGNAL_FRAME_ALIGNMENT) - SMALLEST_SIGNAL_FRAME -
		      index * SIGNAL_FRAME_ALIGNMENT;

	return (struct signal_frame_place){ .check_address = frame + SIGNAL_FRAME_FPU_STATE,
					    .expected = FPU_STATE_HEADER,
					    .sp_address = frame + SIGNAL_FRAME_SP };
}
