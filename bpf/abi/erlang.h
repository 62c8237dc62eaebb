/* The configuration of Erlang's probe. It adds no section, but has a second stack copied. */
#pragma once

#include <linux/types.h>

/* All of the generated code is within these. */
struct erlang_probe {
	__u64 code_start;
	__u64 code_end;
};
