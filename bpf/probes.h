/* What a runtime can have read at the instant of each sample. Shared with user/runtime. */
#pragma once

#include <linux/types.h>

enum probe_kind {
	PROBE_NONE,
	/* Native code has left a stack of the runtime's own behind: copy some of that as well. */
	PROBE_SECOND_STACK,
	/* Read one 32-bit word. */
	PROBE_WORD,
};

struct runtime_probe {
	__u64 kind;
	/* All of the generated code is within these. */
	__u64 code_start;
	__u64 code_end;
	__u64 word_address;
};
