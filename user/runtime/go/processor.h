/* What Go needs from the folder of each processor. */
#pragma once

#include "bpf/abi/go.h"
#include "resolve/elf/go_pclntab.h"
#include "user/unwind/unwinder.h"

/* This differs between Go's releases and ways of linking. The runtime's own code shows it. */
struct go_layout {
	struct go_probe probe; /* an offset that was not found is 0 */
	uint64_t tls_slot;     /* in a library: the address in the file that holds g_in_tls */
	bool knows_cgo_call;
	/* From their sp: where asmcgocall keeps its way back and the g, and cgocallback the next.
	 */
	uint32_t cgo_call_slot;
	uint32_t cgo_call_g_slot;
	uint32_t callback_slot;
};

struct go_layout go_layout_read(struct mapped_file *file);

/* Finds the sp of a function whose call of the vDSO runs on the system stack. */
bool go_sp_of_vdso_caller(const struct cursor *cursor, uint64_t frame_size, uint64_t *sp);

/* Leaves a function whose frame starts at `sp`. */
bool go_return_from(struct cursor *cursor, const struct frame *frame,
		    const struct go_function *function, uint64_t sp);

/* Leaves a function that C has called, and restores C's registers. */
bool go_return_to_c(struct unwinder *unwinder, struct cursor *cursor, const struct frame *frame,
		    const struct go_function *function);

/* The cursor has just left a call that a signal handler has forged. This removes the rest of it. */
bool go_leave_injected_call(struct cursor *cursor);

bool go_restore_signal_context(struct cursor *cursor);
