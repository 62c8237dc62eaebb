/* PyPy is named from its perf map. */
#include "user/runtime/runtime.h"

const struct runtime pypy_runtime = {
	.name = "pypy",
	.marker = "pypy_main_startup",
	.naming_switch = "PyPy 7.3.11 writes no perf map; in a build that does, set PYPYPERFMAP=1",
};
