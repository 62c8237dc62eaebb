/* Programs that are never attached: jitprof runs them to ask the kernel. */
#pragma once

#include "bpf/core/targets.bpf.h"

__u64 found_inode = 0;
char kernel_name[KERNEL_NAME_SIZE] = "";

SEC("raw_tp")
int identify_loader(void *context __attribute__((unused)))
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	own_level = BPF_CORE_READ(pid, level);
	own_namespace = (__u64)upid_at(pid, own_level).ns;
	loaded_at = bpf_ktime_get_boot_ns();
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
