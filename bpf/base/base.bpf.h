/* What every BPF file needs. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include "vmlinux/vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define NANOSECONDS 1000000000ULL
#define WORD 8ULL
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* of 2^64, for hashing */

/* Whether the kernel has bpf_get_current_task_btf and bpf_task_pt_regs, as it does from 5.15 on. */
const volatile bool has_task_helpers = true;

/* Follows fields from a task. That takes no helper where the verifier knows the task's type. */
#define TASK_READ(from, ...)                                                                       \
	(has_task_helpers ? ___arrow(from, __VA_ARGS__) : BPF_CORE_READ(from, __VA_ARGS__))

static __always_inline struct task_struct *current_task(void)
{
	return has_task_helpers ? bpf_get_current_task_btf()
				: (struct task_struct *)bpf_get_current_task();
}

/* The verifier has to see a bound on the very register that is used, which C cannot promise. */
#define AT_MOST(value, limit)                                                                      \
	({                                                                                         \
		__u64 bounded = (value);                                                           \
		asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(bounded) : "i"(limit));         \
		bounded;                                                                           \
	})

static __always_inline __u64 lesser(__u64 first, __u64 second)
{
	return first < second ? first : second;
}
