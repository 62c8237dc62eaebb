/* What differs between Go's releases and ways of linking, as the runtime's own code shows it. */
#pragma once

#include "bpf/abi/go.h"
#include "user/process/mapped_file.h"

struct go_layout {
	struct go_probe probe; /* an offset that was not found is 0 */
	uint64_t tls_slot;     /* in a library: the address in the file that holds g_in_tls */
	bool knows_cgo_call;
	uint32_t cgo_call_slot; /* where asmcgocall keeps its way back, from its sp */
};

struct go_layout go_layout_read(struct mapped_file *file);
