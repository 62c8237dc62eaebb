/* Reads the memory of the current thread, or of one that is waiting. */
#pragma once

#include "bpf/core/draft.bpf.h"

#define EBUSY 16

/* A writable part of a file that has been written to is a program's data, and is in memory. */
static long note_safe_area(struct task_struct *task __attribute__((unused)),
			   struct vm_area_struct *area, struct range *safe)
{
	if (!BPF_CORE_READ(area, vm_file) ||
	    (BPF_CORE_READ(area, anon_vma) && (BPF_CORE_READ(area, vm_flags) & VM_WRITE)))
		*safe = (struct range){ area->vm_start, area->vm_end };
	return 0;
}

static __always_inline bool is_within(const struct range *range, __u64 address, __u64 size)
{
	return address >= range->start && address < range->end && size <= range->end - address;
}

/* This read waits for missing pages, so it keeps out of files, which may be on a hung mount. */
static __noinline bool is_safe_to_read(struct draft *draft, struct task_struct *remote,
				       __u64 address, __u64 size)
{
	struct range safe = { 0 };

	if (is_within(&draft->safe_area, address, size))
		return true;
	if (draft->stack.top && is_within(&draft->stack.ranges[0], address, size))
		return true;
	/* The mappings are being changed, and may stay so for as long as a mount hangs. */
	if (bpf_find_vma(remote, address, note_safe_area, &safe, 0) == -EBUSY)
		draft->lacks_reads |= LACKS_LOCK;
	draft->safe_area = safe;
	return is_within(&safe, address, size);
}

/*
 * A read that fails gives zeroes. So does one that is refused, by reading the kernel's address 0:
 * at an address of the target's that is not mapped, the kernel would lock all its mappings.
 */
#define READ_TARGET(draft, remote, to, size, limit, address)                                       \
	({                                                                                         \
		const void *from = (const void *)(address);                                        \
		long failure;                                                                      \
		if (!(remote))                                                                     \
			failure = bpf_probe_read_user(to, AT_MOST(size, limit), from);             \
		else if (is_safe_to_read(draft, remote, (__u64)from, size))                        \
			failure = bpf_copy_from_user_task(to, AT_MOST(size, limit), from, remote,  \
							  0);                                      \
		else                                                                               \
			failure = bpf_probe_read_kernel(to, AT_MOST(size, limit), NULL);           \
		!failure;                                                                          \
	})

/* The size must be a constant. */
static __always_inline bool read_target(struct draft *draft, struct task_struct *remote, void *to,
					__u32 size, __u64 address)
{
	if (!remote)
		return !bpf_probe_read_user(to, size, (const void *)address);
	if (!is_safe_to_read(draft, remote, address, size))
		return !bpf_probe_read_kernel(to, size, NULL);
	return !bpf_copy_from_user_task(to, size, (const void *)address, remote, 0);
}

static __always_inline __u64 read_target_word(struct draft *draft, struct task_struct *remote,
					      __u64 address)
{
	__u64 word = 0;

	read_target(draft, remote, &word, sizeof(word), address);
	return word;
}
