/* x86-64. */
#pragma once

#include "bpf/base/base.bpf.h"

#define RED_ZONE_SIZE 128
#define USER_ADDRESS_BITS 47
#define USER_PRIVILEGE_LEVEL 3

/* The order of the kernel's struct pt_regs, which is ABI. Only pc, sp and fp are used elsewhere. */
struct user_registers {
	__u64 r15, r14, r13, r12, fp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, pc, cs, flags, sp, ss;
};

struct arguments {
	__u64 at[5];
};

static __always_inline struct arguments
arguments_in(const volatile struct user_registers *registers)
{
	return (struct arguments){ { registers->di, registers->si, registers->dx, registers->cx,
				     registers->r8 } };
}

static __always_inline bool has_interrupted_kernel(const struct bpf_perf_event_data *context)
{
	return !(context->regs.cs & USER_PRIVILEGE_LEVEL);
}

static __always_inline __u64 thread_pointer(const struct task_struct *task)
{
	return TASK_READ(task, thread.fsbase);
}

#define SIGNAL_FRAME_PLACES 256 /* with AMX, the FPU's state takes 11 KiB */
#define FPU_STATE_ALIGNMENT 64ULL
#define UCONTEXT_BELOW_FPU_STATE 448
#define UCONTEXT_SP 160
#define UCONTEXT_FPU_STATE 224

/* If the word at check_address is `expected`, the interrupted stack pointer is at sp_address. */
struct signal_frame_place {
	__u64 check_address;
	__u64 expected;
	__u64 sp_address;
};

/*
 * The kernel puts the FPU's state at the top of an alternate stack, and the ucontext at a fixed
 * distance below it. The state's size varies, so it is found by the ucontext's pointer to it.
 */
static __always_inline struct signal_frame_place signal_frame_place(__u64 top, __u64 index)
{
	__u64 fpu_state = (top & -FPU_STATE_ALIGNMENT) - index * FPU_STATE_ALIGNMENT;
	__u64 ucontext = fpu_state - UCONTEXT_BELOW_FPU_STATE;

	return (struct signal_frame_place){ .check_address = ucontext + UCONTEXT_FPU_STATE,
					    .expected = fpu_state,
					    .sp_address = ucontext + UCONTEXT_SP };
}
