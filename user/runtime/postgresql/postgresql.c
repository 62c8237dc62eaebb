/* PostgreSQL compiles queries with LLVM, and lists them in a jitdump. */
#include "user/runtime/runtime.h"

const struct runtime postgresql_runtime = {
	.name = "postgresql",
	.marker = "jit_profiling_support",
	.may_not_generate_code = true,
	.naming_switch = "set jit_profiling_support=on for new PostgreSQL sessions",
};
