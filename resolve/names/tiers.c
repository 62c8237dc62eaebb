#include "resolve/names/tiers.h"

static const struct tier tiers[] = {
	{ "jit", "jit", TIER_UNKNOWN, false },

	{ "v8", "compiled", TIER_UNKNOWN, true },
	{ "v8", "builtin", TIER_STUB, true },
	{ "v8", "regexp", TIER_REGEXP, true },
	{ "v8", "interpreter", TIER_INTERPRETER, true },
	{ "v8", "sparkplug", TIER_BASELINE, true },
	{ "v8", "maglev", TIER_MIDDLE, true },
	{ "v8", "turbofan", TIER_OPTIMIZED, true },
	{ "v8", "liftoff", TIER_BASELINE, true },
	{ "v8", "wasm", TIER_OPTIMIZED, true },

	{ "jsc", "thunk", TIER_STUB, true },
	{ "jsc", "regexp", TIER_REGEXP, true },
	{ "jsc", "interpreter", TIER_INTERPRETER, true },
	{ "jsc", "baseline", TIER_BASELINE, true },
	{ "jsc", "dfg", TIER_MIDDLE, true },
	{ "jsc", "ftl", TIER_OPTIMIZED, true },

	{ "spidermonkey", "stub", TIER_STUB, true },
	{ "spidermonkey", "interpreter", TIER_INTERPRETER, true },
	{ "spidermonkey", "baseline", TIER_BASELINE, true },
	{ "spidermonkey", "ion", TIER_OPTIMIZED, true },

	{ "hotspot", "stub", TIER_STUB, false },
	{ "hotspot", "compiled", TIER_UNKNOWN, false },
	{ "hotspot", "unknown", TIER_UNKNOWN, false },
	{ "hotspot", "jni", TIER_STUB, false },
	{ "hotspot", "interpreter", TIER_INTERPRETER, true },
	{ "hotspot", "c1", TIER_BASELINE, false },
	{ "hotspot", "c2", TIER_OPTIMIZED, false },

	{ "dotnet", "stub", TIER_STUB, false },
	{ "dotnet", "compiled", TIER_UNKNOWN, false },
	{ "dotnet", "precompiled", TIER_BASELINE, false },
	{ "dotnet", "tier0", TIER_BASELINE, false },
	{ "dotnet", "instrumented", TIER_MIDDLE, false },
	{ "dotnet", "tier1", TIER_OPTIMIZED, false },

	{ "mono", "stub", TIER_STUB, false },
	{ "mono", "compiled", TIER_OPTIMIZED, false },
	{ "cpython", "stub", TIER_STUB, false },
	{ "cpython", "interpreter", TIER_INTERPRETER, false },
	{ "cpython", "jit", TIER_BASELINE, false },
	{ "ruby", "stub", TIER_STUB, false },
	{ "ruby", "cfunc", TIER_STUB, false },
	{ "ruby", "interpreter", TIER_INTERPRETER, false },
	{ "ruby", "yjit", TIER_BASELINE, false },
	{ "ruby", "zjit", TIER_OPTIMIZED, true },
	{ "php", "stub", TIER_STUB, false },
	{ "php", "interpreter", TIER_INTERPRETER, false },
	{ "php", "builtin", TIER_STUB, false },
	{ "php", "unknown", TIER_UNKNOWN, false },
	{ "php", "jit", TIER_OPTIMIZED, false },
	{ "php", "function", TIER_OPTIMIZED, false },
	{ "php", "trace", TIER_OPTIMIZED, false },
	{ "erlang", "stub", TIER_STUB, false },
	{ "erlang", "beamasm", TIER_BASELINE, false },
	{ "julia", "stub", TIER_STUB, false },
	{ "julia", "compiled", TIER_OPTIMIZED, false },
	{ "luajit", "interpreter", TIER_INTERPRETER, false },
	{ "luajit", "builtin", TIER_STUB, false },
	{ "luajit", "trace", TIER_OPTIMIZED, false },
	{ "postgresql", "compiled", TIER_OPTIMIZED, false },
};

const struct tier *tier_unknown(void)
{
	return &tiers[0];
}

const struct tier *tier_find(const char *runtime, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
		if (!strcmp(tiers[i].name, name) && !strcmp(tiers[i].runtime, runtime))
			return &tiers[i];
	}
	return tier_unknown();
}

bool tier_has_optimiser_above(const struct tier *tier)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
		if (tiers[i].level == TIER_OPTIMIZED && !strcmp(tiers[i].runtime, tier->runtime))
			return tier->level < TIER_OPTIMIZED;
	}
	return false;
}
