/* Programs that are never attached: jitprof runs them to ask the kernel. */
#pragma once

#include "bpf/core/stack_copy.bpf.h"
#include "bpf/core/targets.bpf.h"

#define MIN_KERNEL_STACK_SIZE (16 << 10)
#define MAX_KERNEL_STACK_SIZE (64 << 10)
#define MAX_REGISTERS_DEPTH 512
#define MAX_CALLER_DISTANCE 4096

__u64 found_inode = 0;
__u64 kernel_word = 0;
__u32 pagefault_disabled_offset = 0; /* in a task_struct */
char kernel_name[KERNEL_NAME_SIZE] = "";

/* They are those of the system call that runs this program, from just below `caller_sp`. */
__noinline int are_own_registers(__u64 address, __u64 caller_sp)
{
	struct user_registers registers;

	bpf_probe_read_kernel(&registers, sizeof(registers), (const void *)address);
	return (__u32)arguments_in(&registers).at[0] == BPF_PROG_TEST_RUN &&
	       caller_sp - registers.sp < MAX_CALLER_DISTANCE;
}

/* No type of the kernel's tells how large its stacks are. */
static __always_inline __u64 find_registers(struct task_struct *task, __u64 caller_sp)
{
	__u64 stack = (__u64)BPF_CORE_READ(task, stack);

#pragma unroll /* as in DEFINE_LOOP */
	for (__u64 size = MIN_KERNEL_STACK_SIZE; size <= MAX_KERNEL_STACK_SIZE; size *= 2) {
#pragma unroll
		for (__u64 depth = sizeof(struct user_registers); depth <= MAX_REGISTERS_DEPTH;
		     depth += WORD)
			if (are_own_registers(stack + size - depth, caller_sp))
				return size - depth;
	}
	return 0;
}

/* The argument is an address in the caller's frame. */
SEC("raw_tp")
int identify_loader(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	own_level = BPF_CORE_READ(pid, level);
	own_namespace = (__u64)upid_at(pid, own_level).ns;
	loaded_at = bpf_ktime_get_boot_ns();
	if (!has_task_helpers)
		registers_offset = find_registers(task, context->args[0]);
	if (bpf_core_field_exists(task->pagefault_disabled))
		pagefault_disabled_offset = bpf_core_field_offset(task->pagefault_disabled);
	return 0;
}

SEC("raw_tp")
int read_kernel_word(struct bpf_raw_tracepoint_args *context)
{
	bpf_probe_read_kernel(&kernel_word, sizeof(kernel_word), (const void *)context->args[0]);
	return 0;
}

/* The argument is one of jitprof's own descriptors. */
SEC("raw_tp")
int find_inode(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct file **files = BPF_CORE_READ(task, files, fdt, fd);
	struct file *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(void *), files + context->args[0]);
	found_inode = (__u64)BPF_CORE_READ(file, f_inode);
	return 0;
}

/* Unlike a copy of /proc/kallsyms, this costs nothing up front, and knows of new modules. */
SEC("raw_tp")
int name_kernel_code(struct bpf_raw_tracepoint_args *context)
{
	static const char format[] = "%pS";
	__u64 address = context->args[0];

	bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address));
	return 0;
}
