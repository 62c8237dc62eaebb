/*
 * From Linux 5.19 on, a kernel with hardened user copies calls find_vmap_area for each copy into a
 * BPF map. That takes a spinlock, which the code that a sample has interrupted may hold, and the
 * host then hangs. The fix, d319f344561d, skips the call while page faults are disabled.
 * Distributions have carried each of the two into older versions, so the kernel itself is examined.
 */
#pragma once

#include "user/capture/kernel_symbols.h"

enum usercopy_verdict {
	USERCOPY_IS_SAFE,
	USERCOPY_CAN_DEADLOCK,
	USERCOPY_IS_HIDDEN,
};

struct kernel_memory {
	uint64_t (*read_word)(void *context, uint64_t address);
	void *context;
	uint32_t pagefault_disabled_offset; /* in a task_struct */
};

enum usercopy_verdict judge_usercopy(const struct kernel_symbols *symbols,
				     const struct kernel_memory *memory);

/* Fails, with the cause and the fix, unless the running kernel is safe. Reads the symbols if it
 * needs them. */
bool check_usercopy(struct kernel_symbols *symbols, const struct kernel_memory *memory,
		    GError **error);
