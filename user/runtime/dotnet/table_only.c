/* .NET, on a processor that has no folder here. A running one is not asked for its perf map. */
#include "user/runtime/runtime.h"

const struct runtime dotnet_runtime = {
	.name = "dotnet",
	.marker = "g_dacTable",
	.naming_switch =
		"on this processor only its perf map names .NET's methods; start it with DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2",
	.environment = { .directory_variable = "DOTNET_PerfMapJitDumpPath" },
};
