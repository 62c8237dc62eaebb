/* Mono is named from its perf map. */
#include "user/runtime/runtime.h"

const struct runtime mono_runtime = {
	.name = "mono",
	.marker = "mono_pmip",
	.naming_switch =
		"start Mono with --jitmap; it writes its map 4 KiB at a time, and the rest at exit",
	.unnamed_frame_hint = "Mono writes its map 4 KiB at a time, and the rest at exit; record until it exits",
	.environment = {
		.variables = { { "MONO_ENV_OPTIONS", "--jitmap" } },
		.writer_pattern = "/(mono(-sgen|-boehm)?|libmono[^/]*)$",
		.flag = "--jitmap",
	},
};
