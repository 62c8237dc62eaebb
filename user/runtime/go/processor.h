/* What Go needs from the folder of each processor. */
#pragma once

#include "bpf/abi/go.h"
#include "user/unwind/cursor.h"

/* This differs between Go's releases and ways of linking. The runtime's own code shows it. */
struct go_layout {
	struct go_probe probe; /* an offset that was not found is 0 */
	uint64_t tls_slot;     /* in a library: the address in the file that holds g_in_tls */
	bool knows_cgo_call;
	uint32_t cgo_call_slot; /* where asmcgocall keeps its way back, from its sp */
};

struct go_layout go_layout_read(struct mapped_file *file);

/* Finds the sp of a function whose call of the vDSO runs on the system stack. */
bool go_sp_of_vdso_caller(const struct cursor *cursor, uint64_t frame_size, uint64_t *sp);

/* The cursor has just left a function that C has called, whose frame starts at `sp`. */
void go_restore_c_registers(struct cursor *cursor, uint64_t sp, int64_t frame_size);

bool go_restore_signal_context(struct cursor *cursor);
