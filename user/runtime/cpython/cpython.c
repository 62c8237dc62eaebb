/* CPython is named from the perf map of its trampolines. */
#include "user/runtime/runtime.h"

/* jitprof does not set the switch, which slows calls and makes deep recursion fail. */
const struct runtime cpython_runtime = {
	.name = "cpython",
	.marker = "_PyRuntime",
	.may_not_generate_code = true,
	.naming_switch = "start Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1",
	.generates_code_only_for_table = true,
	.unnamed_frame_hint =
		"its table does not list that code; with -X perf_jit, Python writes the last entries only at exit, so use -X perf",
};
